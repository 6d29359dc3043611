version: 2
updates:
  - package-ecosystem: npm
    directory: /
    schedule:
      interval: weekly
    groups:
      development:
        dependency-type: development
    # Later versions are megabytes larger, and would take the install past its limit of 18 MiB.
    ignore:
      - dependency-name: zod
        update-types: [version-update:semver-minor]
      - dependency-name: lru-cache
        update-types: [version-update:semver-minor]
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
