"""HTTP doors: `app` and `server` need the extra `serve`; `middleware` needs nothing."""
