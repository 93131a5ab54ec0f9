api:
  pythonOptions.buildConnection: '"c"'
