type: TABLE
columns:
- name: a
  type: INT64
- name: b
  type: INT64
