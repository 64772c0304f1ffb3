site_name: rpdmw
site_dir: build/site
strict: true
theme: readthedocs
hooks: [tools/readme_as_index.py]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {heading_level: 3, show_root_heading: true, show_source: false, merge_init_into_class: true}
nav:
  - Start: index.md
  - Defend: [your-model.md, defences.md, repair.md, attacks.md]
  - Deploy: [integrations.md, serving.md, models.md]
  - Train: [training.md]
  - Extend: [plugins.md, plugin-tutorial.md, architecture.md]
  - Look up: [configuration.md, command-line.md, api.md]
  - Results:
      - results/robustness.md
      - results/repair.md
      - results/speed.md
      - results/audits.md
      - results/serving.md
      - results/training.md
