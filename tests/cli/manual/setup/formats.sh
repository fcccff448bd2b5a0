printf 'id,name,amount\n1,Ann,2.5\n' >in.csv
part_of 'file: accounts.dat' 'version: 1
mappings:
  m:
    targets: { t: { from: s, file: out.csv } }
    sources:
      s:
        @'
part_of 'file: orders.out' 'version: 1
mappings:
  m:
    sources: { s: { file: in.csv } }
    targets:
      t:
        from: s
        @'
