site_name: SDR_OS
site_description: Teach a robot to walk, on the hardware that you have.
strict: true
exclude_docs: "*.py"

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.suggest]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: black
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black

extra:
  version:
    provider: mike

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

hooks: [scripts/reference.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.snippets: { check_paths: true }
  - pymdownx.superfences
  - pymdownx.tasklist
  - toc: { permalink: true }

nav:
  - index.md
  - Start:
      - install.md
      - first-walk.md
      - your-robot.md
      - skills.md
      - tracking.md
      - arms.md
      - console.md
      - video.md
      - names.md
  - Robots:
      - on-a-robot.md
      - go2.md
      - runtime.md
      - console-robot.md
      - own-driver.md
  - Tasks:
      - your-task.md
      - new-task.md
      - task-model.md
      - own-tests.md
      - randomisation.md
      - tasks.md
  - Hardware:
      - gpus.md
      - mlx.md
      - containers.md
      - many-runs.md
      - performance.md
      - benchmarks.md
  - Extend:
      - architecture.md
      - compiler.md
      - plugins.md
      - conformance.md
      - rsl-rl.md
  - Look up:
      - troubleshooting.md
      - robot-files.md
      - run-folder.md
      - reference/cli.md
      - reference/settings.md
      - reference/python.md
      - reference/hooks.md
      - outside-references.md
  - Maintain:
      - checks.md
      - branches.md
      - runners.md
      - releasing.md
