type: TABLE
columns:
- name: code
  type: INT64
