type: TABLE
description: One row for each order
labels:
  team: sales
partition_by: day
require_partition_filter: true
cluster_by:
- id
columns:
- name: id
  type: INT64
  mode: REQUIRED
  description: The key
- name: day
  type: DATE
- name: address
  type: STRUCT
  columns:
  - name: city
    type: STRING
    description: A nested column
- name: tags
  type: STRING
  mode: REPEATED
- name: span
  type: RANGE<DATE>
