security: DEFINER
