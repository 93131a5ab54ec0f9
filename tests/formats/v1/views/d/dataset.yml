location: US
description: "Says \"hi\"\nand C:\\temp; `x` \L é \U0001F389"
friendly_name: 'no'
labels:
  team: ''
  year: '0123'
tags:
  123/env: prod
default_partition_expiration_days: 0.041666666666666664
is_case_insensitive: true
