paths:
  "{.github,examples}/workflows/*.yml":
    ignore:
      # actionlint 1.7.12 predates this key; check-jsonschema validates it.
      - unexpected key "queue" for "concurrency" section
