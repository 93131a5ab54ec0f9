columns:
  revenue: In euros, before tax
