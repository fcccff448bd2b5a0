mkdir -p bin etl/Jobs
PATH=$PWD/bin:$PATH
swap /srv/etl "$PWD/etl"
orders
cp orders.csv etl/Jobs
printf '[Global]\n$$Table=orders\n' >etl/prod.prm
cat >etl/Jobs/sales.yaml <<'JOB'
version: 1
folder: Sales
params: { Table: none }
connections: { ORA_DW: "" }
mappings:
  m_orders:
    sources: { s: { file: orders.csv } }
    targets: { t: { from: s, connection: ORA_DW, table: $$Table } }
workflows:
  wf_orders:
    tasks: { s_orders: { session: m_orders } }
JOB
after startworkflow '[[ $(sql "select count(*) from orders") == 2 ]]'
