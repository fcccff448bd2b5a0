//! Steps that hold rows give what SQL gives, in memory and on disk.

use rowkeep_testkit::Kind;

use crate::sandbox::Sandbox;

const CASES: [(&str, &str); 5] = [
    (
        "{ from: a, sort: { by: [name desc, n] }, select: [id] }",
        "select id from a order by name desc nulls first, n, id",
    ),
    ("{ from: names, sort: { distinct: true } }", "select distinct name from a order by name nulls last"),
    (
        "{ from: a, aggregate: { group_by: n, values: { rows: COUNT(*), sum: SUM(id), first: MIN(name) } } }",
        "select n, count(*), sum(id), min(name) from a group by n order by n",
    ),
    (
        "{ from: a, rank: { by: id desc, top: 2, group_by: name }, select: [id, RANKINDEX] }",
        "select id, r from (select *, rank() over (partition by name order by id desc) r from a) where r <= 2 order by name nulls last, r",
    ),
    (
        "{ from: joined, sort: { by: [id, other] } }",
        "select a.id, b.id from a full join (select * from a where id % 3 = 0) b on b.n = a.id order by 1 nulls last, 2 nulls last",
    ),
];

#[test]
fn every_budget_gives_the_rows_that_sql_gives() {
    let sandbox = Sandbox::new(Kind::Sqlite);
    sandbox.db.run(
        "create table a (id integer primary key, n integer, name text);
         with recursive ids(id) as (select 1 union all select id + 1 from ids where id < 20000)
         insert into a select id, id * 7919 % 9001, nullif('a name of some length ' || (id * id % 37), 'a name of some length 0') from ids",
    );
    for (step, query) in CASES {
        let helpers = [
            ("names", "names: { from: a, filter: TRUE, select: [name] }"),
            (
                "joined",
                "some: { from: a, filter: id % 3 = 0, select: [other: id, key: n] }, joined: { from: [a, some], join: { on: { id: key }, type: full }, select: [id, other] }",
            ),
        ];
        let helper = helpers
            .iter()
            .find(|(name, _)| step.contains(&format!("from: {name}")))
            .map_or(String::new(), |(_, yaml)| format!("{yaml}, "));
        sandbox.job(&format!("sources: {{ a: {{ connection: dw, table: a }} }}\nsteps: {{ {helper}s: {step} }}\ntargets: {{ t: {{ from: s, file: out.csv }} }}"));
        let expected: Vec<String> =
            sandbox.db.rows(query).iter().map(|row| row.replace("<null>", "").replace('|', ",")).collect();
        for memory in ["512MB", "200kB"] {
            sandbox.rowkeep(&format!("run job.yaml --memory {memory} --batch-rows 700")).expect(0);
            assert!(sandbox.read("out.csv").lines().skip(1).eq(&expected), "{step} within {memory}");
        }
    }
}
