location: US
description: What the dashboards read
