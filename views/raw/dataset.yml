location: US
description: Loaded every night from the shop's database
