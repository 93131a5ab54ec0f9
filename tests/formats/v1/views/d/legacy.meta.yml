description: Old
api:
  view.userDefinedFunctionResources: '[{"inlineCode": "var x;"}]'
