type: TABLE
columns:
- name: order_id
  type: INT64
  description: The shop's order number
- name: customer_id
  type: INT64
- name: ordered_on
  type: DATE
- name: amount
  type: NUMERIC
- name: currency
  type: STRING
- name: status
  type: STRING
