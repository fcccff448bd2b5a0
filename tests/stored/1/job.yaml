version: 1
folder: Sales
connections: { dw: sqlite:dw.db }
mappings:
  m:
    variables: { Highest: { type: integer, default: 0, keep: max } }
    sources: { src: { file: in.csv, columns: { id: integer, amount: integer } } }
    steps:
      numbered: { from: src, sequence: { column: number } }
      marked: { from: numbered, expression: { highest: "SETMAXVARIABLE($$Highest, amount)" } }
    targets: { t: { from: marked, connection: dw, table: numbered, create: true } }
workflows:
  wf:
    suspend_on_error: true
    tasks:
      s: { session: m }
      gate: { after: s, command: test -e open }
      last: { after: gate, command: echo done > done }
