"""The Cython engine. Private: Python validates, these modules compute."""
