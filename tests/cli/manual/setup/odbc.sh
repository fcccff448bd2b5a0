orders
[[ $DB =~ //(.*)@(.*):(.*)/(.*) ]]
address="Server=${BASH_REMATCH[2]};Port=${BASH_REMATCH[3]};Database=${BASH_REMATCH[4]};Uid=${BASH_REMATCH[1]}"
export ODBCINI=$PWD/odbc.ini
echo "[warehouse];Driver=PostgreSQL Unicode;$address" | tr ';' '\n' | sed 's/^Server=/Servername=/; s/^Uid=/Username=/' >"$ODBCINI"
swap 'Server=db;Database=shop;Uid=etl' "$address"
after odbc: '[[ $(sql "delete from orders returning 1" | wc -l) == 2 ]]'
