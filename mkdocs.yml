site_name: Stowline
site_dir: build/site
use_directory_urls: false  # The pages then link to each other without a web server.

theme:
  name: readthedocs
  highlightjs: false  # The theme would fetch it from another host.
  navigation_depth: 2
extra_css: [site.css]
hooks: [scripts/site_links.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - How it works: how-it-works.md
  - Tutorials:
      - Stack a container yard: tutorials/yard.md
      - Dispatch orders in waves: tutorials/dispatch.md
      - Steer a fleet of robots: tutorials/fleet.md
      - Plan vehicle routes: tutorials/vrp.md
      - Sample files: examples/README.md
  - Problems:
      - yard.md
      - live-yard.md
      - dispatch.md
      - fleet.md
      - vrp.md
      - tsp.md
      - picking.md
      - relocation.md
      - maze.md
  - Using it:
      - usage.md
      - training.md
      - search.md
      - service.md
  - How to:
      - own-rules.md
      - own-problems.md
      - gymnasium.md
      - tuning.md
      - machines.md
  - Reference:
      - glossary.md
      - api.md
      - formats.md
      - benchmarks.md
      - architecture.md
      - thesis.md
      - CHANGELOG.md
