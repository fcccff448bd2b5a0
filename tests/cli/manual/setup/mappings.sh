export DW_URL=$DB
mkdir incoming
printf 'id,region,price,quantity\n1,EU,2.50,4\n2,US,1.00,1\n' | tee sample.csv >incoming/a.csv
table='create table fact_orders (id integer primary key, total numeric(12,2))'
sql "$table"
sqlite3 trial.db "$table"
exits 3 examples/cleaning
after out.csv 'grep -q 10.00 out.csv'
