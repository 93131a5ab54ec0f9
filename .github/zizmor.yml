rules:
  # It asks for `uses: $/`, which actionlint and act do not know.
  self-repository:
    disable: true
