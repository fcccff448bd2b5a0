part_of 'schedule:' 'version: 1
@
    tasks: { one: { command: "true" } }'
