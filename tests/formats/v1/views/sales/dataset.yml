location: US
description: Cleaned orders
labels:
  team: finance
default_table_expiration_days: 30
default_collation: und:ci
default_rounding_mode: ROUND_HALF_EVEN
default_kms_key_name: projects/my-proj/locations/us/keyRings/r/cryptoKeys/k
max_time_travel_hours: 48
storage_billing_model: PHYSICAL
