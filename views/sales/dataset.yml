location: US
description: Cleaned orders and daily figures
labels:
  team: finance
