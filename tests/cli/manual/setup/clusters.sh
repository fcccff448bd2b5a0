orders
swap spark://host:7077 "'local[2]'"
export PYSPARK_PYTHON=$ROWKEEP_TEST_SPARK_PYTHON DATABASE_URL=$DB
printf 'id\n1\n2\n3\n4\n' >events.csv
sql 'create table events (id integer)'

# The commands inside the Kubernetes job and the Airflow task, as their schedulers would run them.
schedule() {
    local line
    for index in 0 1 2; do
        while read -r line; do
            JOB_COMPLETION_INDEX=$index PART=$((index + 1)) sh -c "${line/'{{ ds }}'/2026-12-27}" || return
        done < <(grep '^ *rowkeep load events.csv' "$CHECKOUT/docs/clusters.md")
    done
    [[ $(sql 'select count(*), count(distinct id) from events') == '12|4' ]]
}
after 'for part in' schedule
