type: TABLE
columns:
- name: customer_id
  type: INT64
- name: name
  type: STRING
- name: country
  type: STRING
