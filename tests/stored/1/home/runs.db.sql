PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE runs (
        number  INTEGER PRIMARY KEY AUTOINCREMENT,
        title   TEXT NOT NULL,
        job     TEXT NOT NULL,
        run_key TEXT,
        replay_of INTEGER,
        -- For a session, the run of its workflow.
        part_of INTEGER,
        status  TEXT NOT NULL,
        error   TEXT,
        started TEXT NOT NULL,
        ended   TEXT,
        ledger  TEXT NOT NULL,
        details TEXT NOT NULL,
        recovery TEXT NOT NULL,
        -- SQLite skips a write that changes nothing, and with it the flush that a save may be meant to cause.
        saves   INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO runs VALUES(1,'load in.csv into whole','whole','first',NULL,NULL,'succeeded',NULL,'2026-12-26T16:58:04.884777287Z','2026-12-26T16:58:04.932185089Z','{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"input","kind":"source","in":6,"out":6,"rejected":0,"filtered":0,"truncated":0},{"name":"whole","kind":"target","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0}]}','{"job":"whole","edges":[{"from":0,"to":1,"carries_rejects":false}],"bad_files":["@HERE@/home/BadFiles/whole.bad"],"columns":[["id","amount"],["id","amount"]],"inferred":[],"warnings":[],"files":["@HERE@/home/BadFiles/whole.bad"],"redaction":[],"dry_run":false,"resumable":true,"workflow":null,"workflow_file":null,"task":null}','{"id":"271dd249da1e67f9beac824ec34b6914","commits":1,"pending":0,"committing":false,"checkpoint":null,"logged":2,"settled":true,"spool":null}',6);
INSERT INTO runs VALUES(2,'load in.csv into halfway','halfway',NULL,NULL,NULL,'failed','--abort-after 2 was reached at in.csv:6','2026-12-26T16:58:04.962641449Z','2026-12-26T16:58:04.991912308Z','{"rows":{"read":5,"applied":3,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"input","kind":"source","in":5,"out":5,"rejected":0,"filtered":0,"truncated":0},{"name":"halfway","kind":"target","in":5,"out":3,"rejected":2,"filtered":0,"truncated":0}]}','{"job":"halfway","edges":[{"from":0,"to":1,"carries_rejects":false}],"bad_files":["@HERE@/home/BadFiles/halfway.bad"],"columns":[["id","amount"],["id","amount"]],"inferred":[],"warnings":[],"files":["@HERE@/home/BadFiles/halfway.bad"],"redaction":[],"dry_run":false,"resumable":true,"workflow":null,"workflow_file":null,"task":null}','{"id":"f8b80044a23de74ecdf6ec3dd809a86a","commits":2,"pending":0,"committing":false,"checkpoint":null,"logged":0,"settled":false,"spool":null}',10);
INSERT INTO runs VALUES(3,'load in.csv into out.csv','out',NULL,NULL,NULL,'failed',replace('part 1 of 2: --abort-after 1 was reached at in.csv:3\n1 more part failed too.','\n',char(10)),'2026-12-26T16:58:05.015741961Z','2026-12-26T16:58:05.108385537Z','{"rows":{"read":4,"applied":0,"rejected":2,"filtered":0,"rolled_back":2,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"input","kind":"source","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"out","kind":"target","in":4,"out":2,"rejected":2,"filtered":0,"truncated":0}]}','{"job":"out","edges":[{"from":0,"to":1,"carries_rejects":false}],"bad_files":["@HERE@/home/BadFiles/out.bad"],"columns":[["id","amount"],["id","amount"]],"inferred":[],"warnings":[],"files":["@HERE@/home/BadFiles/out.bad"],"redaction":[],"dry_run":false,"resumable":true,"workflow":null,"workflow_file":null,"task":null}','{"id":"3b60dd566f638c761425ec8612ba5f64","commits":1,"pending":0,"committing":false,"checkpoint":"{\"version\":1,\"run\":\"3b60dd566f638c761425ec8612ba5f64\",\"input\":\"cfdd9c11e9d63666dddd057f21b48bec\",\"commits\":1,\"through\":0,\"groups_opened\":1,\"groups_done\":0,\"tally\":{\"ledger\":{\"rows\":{\"read\":0,\"applied\":0,\"rejected\":0,\"filtered\":0,\"rolled_back\":0,\"truncated\":0},\"causes\":{},\"stages\":[{\"name\":\"input\",\"kind\":\"source\",\"in\":0,\"out\":0,\"rejected\":0,\"filtered\":0,\"truncated\":0},{\"name\":\"out\",\"kind\":\"target\",\"in\":0,\"out\":0,\"rejected\":0,\"filtered\":0,\"truncated\":0}]},\"errors\":[0,0],\"in_tables\":{\"rows\":0,\"truncated\":0},\"in_files\":{\"rows\":0,\"truncated\":0}},\"finished\":false,\"renames\":[],\"variables\":[],\"division\":{\"parts\":2,\"started\":1798304285011335,\"cuts\":{\"input\":{\"records\":[{\"start\":0,\"records\":3,\"entry\":{\"start\":0,\"file\":0,\"landmark\":null}},{\"start\":3,\"records\":3,\"entry\":{\"start\":0,\"file\":0,\"landmark\":null}}]}},\"gathering\":{\"id\":\"3b60dd566f638c761425ec8612ba5f64\",\"connection\":null,\"folder\":\"@HERE@/.rowkeep-3b60dd566f63.parts\"}},\"pages\":0}","logged":0,"settled":false,"spool":null}',9);
INSERT INTO runs VALUES(4,'run wf of job.yaml','wf',NULL,NULL,NULL,'suspended','gate: `test -e open` exited with 1','2026-12-26T16:58:05.151031633Z','2026-12-26T16:58:05.200429807Z','{"rows":{"read":0,"applied":0,"rejected":0,"filtered":0,"rolled_back":0,"truncated":0},"causes":{},"stages":[]}','{"job":"wf","edges":[],"bad_files":[],"columns":[],"inferred":[],"warnings":[],"files":["@HERE@/home/WorkflowLogs/4.log"],"redaction":[],"dry_run":false,"resumable":true,"workflow":"wf","workflow_file":"@HERE@/job.yaml","task":null}','{"id":"6930c37bdbea2e87c3adc436765221f3","commits":0,"pending":0,"committing":false,"checkpoint":null,"logged":0,"settled":false,"spool":null}',3);
INSERT INTO runs VALUES(5,'session s of wf, run 4','m',NULL,NULL,4,'succeeded',NULL,'2026-12-26T16:58:05.166510695Z','2026-12-26T16:58:05.186269483Z','{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"src","kind":"source","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0},{"name":"numbered","kind":"sequence","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"marked","kind":"expression","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0}]}','{"job":"m","edges":[{"from":0,"to":1,"carries_rejects":false},{"from":1,"to":2,"carries_rejects":false},{"from":2,"to":3,"carries_rejects":false}],"bad_files":["@HERE@/home/BadFiles/t.bad"],"columns":[["id","amount"],["id","amount"],["id","amount","number"],["id","amount","number","highest"]],"inferred":[],"warnings":[],"files":["@HERE@/home/SessLogs/5.log"],"redaction":[],"dry_run":false,"resumable":true,"workflow":null,"workflow_file":null,"task":"s"}','{"id":"4f5b9d1405f4547eff7bd27ad6f4441f","commits":1,"pending":0,"committing":false,"checkpoint":null,"logged":0,"settled":true,"spool":null}',6);
CREATE TABLE tasks (
        run      INTEGER NOT NULL,
        position INTEGER NOT NULL,
        state    TEXT NOT NULL,
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
INSERT INTO tasks VALUES(4,0,'{"name":"wf","kind":"workflow","after":[],"status":"suspended","started":"2026-12-26T16:58:05.154296404Z","ended":"2026-12-26T16:58:05.199168342Z","error":{"code":1,"message":"gate: `test -e open` exited with 1"},"phase":"work","links":null,"given":{},"assigned":{},"condition":null,"file":null,"session":null}');
INSERT INTO tasks VALUES(4,1,'{"name":"s","kind":"session","after":[],"status":"succeeded","started":"2026-12-26T16:58:05.154296404Z","ended":"2026-12-26T16:58:05.192378802Z","error":null,"phase":"success-mail","links":{"gate":true},"given":{},"assigned":{"$$highest":{"name":"$$Highest","data_type":null,"text":"60","is_data":true,"month_first":false}},"condition":null,"file":null,"session":{"run":5,"ledger":{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"src","kind":"source","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0},{"name":"numbered","kind":"sequence","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"marked","kind":"expression","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0}]},"ended":"2026-12-26T16:58:05.186269483Z","row_errors":[{"code":3065,"message":"in.csv:3: ''x'' is not a number"},{"code":3065,"message":"in.csv:6: ''y'' is not a number"}]}}');
INSERT INTO tasks VALUES(4,2,'{"name":"gate","kind":"command","after":["s"],"status":"failed","started":"2026-12-26T16:58:05.192378802Z","ended":"2026-12-26T16:58:05.199168342Z","error":{"code":1,"message":"`test -e open` exited with 1"},"phase":"assign-before","links":null,"given":{},"assigned":{},"condition":null,"file":null,"session":null}');
INSERT INTO tasks VALUES(4,3,'{"name":"last","kind":"command","after":["gate"],"status":"notstarted","started":null,"ended":null,"error":null,"phase":"assign-before","links":null,"given":{},"assigned":{},"condition":null,"file":null,"session":null}');
CREATE TABLE recipes (
        run    INTEGER PRIMARY KEY,
        recipe TEXT NOT NULL
    );
INSERT INTO recipes VALUES(1,'{"request":{"title":"load in.csv into whole","job":{"version":1,"repository":null,"folder":null,"params":{},"connections":{"destination":"sqlite:dw.db"},"mail":{"url":null,"from":null},"emails":{},"mappings":{"load":{"unsupported":null,"sources":{"input":{"file":["in.csv"],"file_list":null,"command":null,"files_from_command":null,"folder":null,"connection":null,"schema":null,"table":null,"where":null,"query":null,"split_key":null,"columns":null,"pick":null,"pre_sql":null,"post_sql":null,"file_name_column":null,"format":null,"delimiter":null,"delimiters":[],"merge_delimiters":false,"quote":null,"escape":null,"keep_escape":false,"multiline":null,"ragged":false,"empty_is_null":null,"keep_empty_rows":false,"sheet":null,"copybook":null,"record_length":null,"gap":null,"lines":null,"widths":"bytes","strip_blanks":null,"null_character":null,"null_repeats":false,"on_overlap_error":null,"skip":null,"no_header":false,"null":null,"encoding":null,"max_record":null,"date_format":[],"decimal":null,"thousands":null,"time_zone":null,"rename":{},"ignore_extra":false,"errors":null,"reject_link":null}},"steps":{},"targets":{"whole":{"from":"input","connection":"destination","schema":null,"table":"whole","file":null,"command":null,"columns":"id integer, amount integer","format":null,"delimiter":null,"quote":null,"quoting":"needed","header":null,"header_prefix":null,"header_command":null,"footer_command":null,"null":null,"null_character":null,"null_repeats":false,"date_format":null,"decimal":null,"thousands":null,"encoding":null,"line_end":null,"record_length":null,"append":false,"make_folder":false,"only":[],"map":{},"create":true,"ignore_extra":false,"all_columns":false,"mode":null,"key":[],"insert":null,"update":"update","delete":null,"no_match":"reject","truncate":"false","min_rows":null,"pre_sql":null,"post_sql":null,"bad_file":null,"errors":null,"reject_link":null}},"errors":{"policy":null,"rounding":null,"abort_after":null,"abort_per_stage":null,"abort_percent":null,"abort_percent_from":null,"error_log":"database","error_log_file":null,"error_log_prefix":null,"error_log_connection":null,"redact":[]},"commit":{"every":null,"at_end":null,"rollback_on_errors":false,"checkpoint_table":null},"parallel":{"jobs":null,"engine":null,"master":null,"split":null},"params":{},"variables":{},"date_format":null,"load_order":[],"high_precision":null,"memory":null}},"workflows":{}},"mapping":"load","folder":"@HERE@","dry_run":false,"run_key":"first","file":null,"settings":[],"aliases":[],"warnings":[],"within":null},"pins":{"sources":{"input":{"fields":[{"name":"id","data_type":"text"},{"name":"amount","data_type":"text"}],"spellings":[{"decimal":null,"mask":null},{"decimal":null,"mask":null}],"headers":[{"file":"in.csv","delimiter":",","names":["id","amount"]}],"files":["in.csv"],"laid_out":null,"share":null}},"columns":{"whole":"id integer, amount integer"},"started":1798304284879802,"start_values":{}},"inputs":[{"path":"@HERE@/in.csv","size":38,"hash":"66c4cf3a52892f3e2db1245e26cc1a23","modified":null}],"checkpoints":[{"connection":"destination","table":"rowkeep_checkpoints","key":"key:whole:first"}],"refills":[],"replayed":null,"sequences":[],"error_tables":{"connection":"destination","prefix":"","stages":[{"name":"input","columns":"id:text, amount:text","source":["input","id:text, amount:text"]},{"name":"whole","columns":"id:bigint, amount:bigint","source":["input","id:text, amount:text"]}]},"is_gathered":false}');
INSERT INTO recipes VALUES(2,'{"request":{"title":"load in.csv into halfway","job":{"version":1,"repository":null,"folder":null,"params":{},"connections":{"destination":"sqlite:dw.db"},"mail":{"url":null,"from":null},"emails":{},"mappings":{"load":{"unsupported":null,"sources":{"input":{"file":["in.csv"],"file_list":null,"command":null,"files_from_command":null,"folder":null,"connection":null,"schema":null,"table":null,"where":null,"query":null,"split_key":null,"columns":null,"pick":null,"pre_sql":null,"post_sql":null,"file_name_column":null,"format":null,"delimiter":null,"delimiters":[],"merge_delimiters":false,"quote":null,"escape":null,"keep_escape":false,"multiline":null,"ragged":false,"empty_is_null":null,"keep_empty_rows":false,"sheet":null,"copybook":null,"record_length":null,"gap":null,"lines":null,"widths":"bytes","strip_blanks":null,"null_character":null,"null_repeats":false,"on_overlap_error":null,"skip":null,"no_header":false,"null":null,"encoding":null,"max_record":null,"date_format":[],"decimal":null,"thousands":null,"time_zone":null,"rename":{},"ignore_extra":false,"errors":null,"reject_link":null}},"steps":{},"targets":{"halfway":{"from":"input","connection":"destination","schema":null,"table":"halfway","file":null,"command":null,"columns":"id integer, amount integer","format":null,"delimiter":null,"quote":null,"quoting":"needed","header":null,"header_prefix":null,"header_command":null,"footer_command":null,"null":null,"null_character":null,"null_repeats":false,"date_format":null,"decimal":null,"thousands":null,"encoding":null,"line_end":null,"record_length":null,"append":false,"make_folder":false,"only":[],"map":{},"create":true,"ignore_extra":false,"all_columns":false,"mode":null,"key":[],"insert":null,"update":"update","delete":null,"no_match":"reject","truncate":"false","min_rows":null,"pre_sql":null,"post_sql":null,"bad_file":null,"errors":null,"reject_link":null}},"errors":{"policy":null,"rounding":null,"abort_after":2,"abort_per_stage":null,"abort_percent":null,"abort_percent_from":null,"error_log":null,"error_log_file":null,"error_log_prefix":null,"error_log_connection":null,"redact":[]},"commit":{"every":2,"at_end":null,"rollback_on_errors":false,"checkpoint_table":null},"parallel":{"jobs":null,"engine":null,"master":null,"split":null},"params":{},"variables":{},"date_format":null,"load_order":[],"high_precision":null,"memory":null}},"workflows":{}},"mapping":"load","folder":"@HERE@","dry_run":false,"run_key":null,"file":null,"settings":[],"aliases":[],"warnings":[],"within":null},"pins":{"sources":{"input":{"fields":[{"name":"id","data_type":"text"},{"name":"amount","data_type":"text"}],"spellings":[{"decimal":null,"mask":null},{"decimal":null,"mask":null}],"headers":[{"file":"in.csv","delimiter":",","names":["id","amount"]}],"files":["in.csv"],"laid_out":null,"share":null}},"columns":{"halfway":"id integer, amount integer"},"started":1798304284957287,"start_values":{}},"inputs":[{"path":"@HERE@/in.csv","size":38,"hash":"66c4cf3a52892f3e2db1245e26cc1a23","modified":null}],"checkpoints":[{"connection":"destination","table":"rowkeep_checkpoints","key":"run:f8b80044a23de74ecdf6ec3dd809a86a"}],"refills":[],"replayed":null,"sequences":[],"error_tables":null,"is_gathered":false}');
INSERT INTO recipes VALUES(3,'{"request":{"title":"load in.csv into out.csv","job":{"version":1,"repository":null,"folder":null,"params":{},"connections":{},"mail":{"url":null,"from":null},"emails":{},"mappings":{"load":{"unsupported":null,"sources":{"input":{"file":["in.csv"],"file_list":null,"command":null,"files_from_command":null,"folder":null,"connection":null,"schema":null,"table":null,"where":null,"query":null,"split_key":null,"columns":null,"pick":null,"pre_sql":null,"post_sql":null,"file_name_column":null,"format":null,"delimiter":null,"delimiters":[],"merge_delimiters":false,"quote":null,"escape":null,"keep_escape":false,"multiline":null,"ragged":false,"empty_is_null":null,"keep_empty_rows":false,"sheet":null,"copybook":null,"record_length":null,"gap":null,"lines":null,"widths":"bytes","strip_blanks":null,"null_character":null,"null_repeats":false,"on_overlap_error":null,"skip":null,"no_header":false,"null":null,"encoding":null,"max_record":null,"date_format":[],"decimal":null,"thousands":null,"time_zone":null,"rename":{},"ignore_extra":false,"errors":null,"reject_link":null}},"steps":{},"targets":{"out":{"from":"input","connection":null,"schema":null,"table":null,"file":"out.csv","command":null,"columns":"id integer, amount integer","format":null,"delimiter":null,"quote":null,"quoting":"needed","header":null,"header_prefix":null,"header_command":null,"footer_command":null,"null":null,"null_character":null,"null_repeats":false,"date_format":null,"decimal":null,"thousands":null,"encoding":null,"line_end":null,"record_length":null,"append":false,"make_folder":false,"only":[],"map":{},"create":false,"ignore_extra":false,"all_columns":false,"mode":null,"key":[],"insert":null,"update":"update","delete":null,"no_match":"reject","truncate":"false","min_rows":null,"pre_sql":null,"post_sql":null,"bad_file":null,"errors":null,"reject_link":null}},"errors":{"policy":null,"rounding":null,"abort_after":1,"abort_per_stage":null,"abort_percent":null,"abort_percent_from":null,"error_log":null,"error_log_file":null,"error_log_prefix":null,"error_log_connection":null,"redact":[]},"commit":{"every":null,"at_end":null,"rollback_on_errors":false,"checkpoint_table":null},"parallel":{"jobs":2,"engine":null,"master":null,"split":null},"params":{},"variables":{},"date_format":null,"load_order":[],"high_precision":null,"memory":null}},"workflows":{}},"mapping":"load","folder":"@HERE@","dry_run":false,"run_key":null,"file":null,"settings":[],"aliases":[],"warnings":[],"within":null},"pins":{"sources":{"input":{"fields":[{"name":"id","data_type":"text"},{"name":"amount","data_type":"text"}],"spellings":[{"decimal":null,"mask":null},{"decimal":null,"mask":null}],"headers":[{"file":"in.csv","delimiter":",","names":["id","amount"]}],"files":["in.csv"],"laid_out":null,"share":null}},"columns":{"out":"id integer, amount integer"},"started":1798304285011335,"start_values":{}},"inputs":[{"path":"@HERE@/in.csv","size":38,"hash":"66c4cf3a52892f3e2db1245e26cc1a23","modified":null}],"checkpoints":[],"refills":[],"replayed":null,"sequences":[],"error_tables":null,"is_gathered":true}');
INSERT INTO recipes VALUES(4,'{"title":"run wf of job.yaml","file":"@HERE@/job.yaml","folder":"@HERE@","workflow":"wf","settings":[],"params":null,"selection":{"from":[],"only":[]},"overrides":{"errors":{"policy":null,"rounding":null,"abort_after":null,"abort_per_stage":null,"abort_percent":null,"abort_percent_from":null,"error_log":null,"error_log_file":null,"error_log_prefix":null,"error_log_connection":null,"redact":[]},"memory":null,"commit":{"every":null,"at_end":null,"rollback_on_errors":false,"checkpoint_table":null},"parallel":{"jobs":null,"engine":null,"master":null,"split":null},"connections":[],"swaps":{"sources":[],"targets":[]}},"run_key":null,"instance":null}');
INSERT INTO recipes VALUES(5,'{"request":{"title":"session s of wf, run 4","job":{"version":1,"repository":null,"folder":"Sales","params":{},"connections":{"dw":"sqlite:dw.db"},"mail":{"url":null,"from":null},"emails":{},"mappings":{"m":{"unsupported":null,"sources":{"src":{"file":["in.csv"],"file_list":null,"command":null,"files_from_command":null,"folder":null,"connection":null,"schema":null,"table":null,"where":null,"query":null,"split_key":null,"columns":"id integer, amount integer","pick":null,"pre_sql":null,"post_sql":null,"file_name_column":null,"format":null,"delimiter":null,"delimiters":[],"merge_delimiters":false,"quote":null,"escape":null,"keep_escape":false,"multiline":null,"ragged":false,"empty_is_null":null,"keep_empty_rows":false,"sheet":null,"copybook":null,"record_length":null,"gap":null,"lines":null,"widths":"bytes","strip_blanks":null,"null_character":null,"null_repeats":false,"on_overlap_error":null,"skip":null,"no_header":false,"null":null,"encoding":null,"max_record":null,"date_format":[],"decimal":null,"thousands":null,"time_zone":null,"rename":{},"ignore_extra":false,"errors":null,"reject_link":null}},"steps":{"numbered":{"from":["src"],"expression":null,"variables":{},"filter":null,"router":null,"update_strategy":null,"forward_rejected":null,"lookup":null,"sequence":{"column":"number","start":null,"increment":null,"end":null,"cycle":false,"cycle_to":null,"reset":false,"name":null},"aggregate":null,"sort":null,"join":null,"union":null,"rank":null,"normalize":null,"transaction_control":null,"sql":null,"select":null,"errors":null,"reject_link":null},"marked":{"from":["numbered"],"expression":{"highest":"SETMAXVARIABLE($$Highest, amount)"},"variables":{},"filter":null,"router":null,"update_strategy":null,"forward_rejected":null,"lookup":null,"sequence":null,"aggregate":null,"sort":null,"join":null,"union":null,"rank":null,"normalize":null,"transaction_control":null,"sql":null,"select":null,"errors":null,"reject_link":null}},"targets":{"t":{"from":"marked","connection":"dw","schema":null,"table":"numbered","file":null,"command":null,"columns":null,"format":null,"delimiter":null,"quote":null,"quoting":"needed","header":null,"header_prefix":null,"header_command":null,"footer_command":null,"null":null,"null_character":null,"null_repeats":false,"date_format":null,"decimal":null,"thousands":null,"encoding":null,"line_end":null,"record_length":null,"append":false,"make_folder":false,"only":[],"map":{},"create":true,"ignore_extra":null,"all_columns":false,"mode":null,"key":[],"insert":null,"update":"update","delete":null,"no_match":"reject","truncate":"false","min_rows":null,"pre_sql":null,"post_sql":null,"bad_file":null,"errors":null,"reject_link":null}},"errors":{"policy":null,"rounding":null,"abort_after":null,"abort_per_stage":null,"abort_percent":null,"abort_percent_from":null,"error_log":null,"error_log_file":null,"error_log_prefix":null,"error_log_connection":null,"redact":[]},"commit":{"every":null,"at_end":null,"rollback_on_errors":false,"checkpoint_table":null},"parallel":{"jobs":null,"engine":null,"master":null,"split":null},"params":{},"variables":{"Highest":{"type":"integer","default":"0","keep":"max"}},"date_format":null,"load_order":[],"high_precision":null,"memory":null}},"workflows":{}},"mapping":"m","folder":"@HERE@","dry_run":false,"run_key":null,"file":"@HERE@/job.yaml","settings":[{"name":"$PMBadFileDir","data_type":"text","text":"@HERE@/home/BadFiles","is_data":false,"month_first":false},{"name":"WORKFLOWSTARTTIME","data_type":"timestamp","text":"2026-12-26 16:58:05.154296","is_data":false,"month_first":false}],"aliases":[],"warnings":[],"within":{"run":4,"run_id":"6930c37bdbea2e87c3adc436765221f3","workflow":"wf","task":"s"}},"pins":{"sources":{"src":{"fields":[{"name":"id","data_type":"text"},{"name":"amount","data_type":"text"}],"spellings":[{"decimal":null,"mask":null},{"decimal":null,"mask":null}],"headers":[{"file":"in.csv","delimiter":",","names":["id","amount"]}],"files":["in.csv"],"laid_out":null,"share":null}},"columns":{"t":"id integer, amount integer, number bigint, highest bigint"},"started":1798304285158356,"start_values":{"m.numbered":"1"}},"inputs":[{"path":"@HERE@/in.csv","size":38,"hash":"66c4cf3a52892f3e2db1245e26cc1a23","modified":null}],"checkpoints":[{"connection":"dw","table":"rowkeep_checkpoints","key":"run:4f5b9d1405f4547eff7bd27ad6f4441f"}],"refills":[],"replayed":null,"sequences":["m.numbered"],"error_tables":null,"is_gathered":false}');
CREATE TABLE rejects (
        key       INTEGER PRIMARY KEY,
        state     TEXT NOT NULL,
        stage     INTEGER NOT NULL,
        cause     TEXT NOT NULL,
        field     TEXT,
        row       INTEGER NOT NULL,
        operation TEXT NOT NULL,
        file      TEXT,
        line      INTEGER,
        faults    TEXT NOT NULL,
        record    BLOB NOT NULL,
        cells     TEXT
    );
INSERT INTO rejects VALUES(68719476737,'open',1,'not-a-number','amount',2,'insert','in.csv',3,'[{"cause":"not-a-number","column":"amount","value":"x","code":null,"message":"''x'' is not a number"}]',X'322c78','["2","x"]');
INSERT INTO rejects VALUES(68719476738,'open',1,'not-a-number','amount',5,'insert','in.csv',6,'[{"cause":"not-a-number","column":"amount","value":"y","code":null,"message":"''y'' is not a number"}]',X'352c79','["5","y"]');
INSERT INTO rejects VALUES(137438953473,'open',1,'not-a-number','amount',2,'insert','in.csv',3,'[{"cause":"not-a-number","column":"amount","value":"x","code":null,"message":"''x'' is not a number"}]',X'322c78','["2","x"]');
INSERT INTO rejects VALUES(137438953474,'open',1,'not-a-number','amount',5,'insert','in.csv',6,'[{"cause":"not-a-number","column":"amount","value":"y","code":null,"message":"''y'' is not a number"}]',X'352c79','["5","y"]');
INSERT INTO rejects VALUES(206158430209,'open',1,'not-a-number','amount',2,'insert','in.csv',3,'[{"cause":"not-a-number","column":"amount","value":"x","code":null,"message":"''x'' is not a number"}]',X'322c78','["2","x"]');
INSERT INTO rejects VALUES(206158430210,'open',1,'not-a-number','amount',5,'insert','in.csv',6,'[{"cause":"not-a-number","column":"amount","value":"y","code":null,"message":"''y'' is not a number"}]',X'352c79','["5","y"]');
INSERT INTO rejects VALUES(343597383681,'open',0,'not-a-number','amount',2,'insert','in.csv',3,'[{"cause":"not-a-number","column":"amount","value":"x","code":null,"message":"''x'' is not a number"}]',X'322c78','["2","x"]');
INSERT INTO rejects VALUES(343597383682,'open',0,'not-a-number','amount',5,'insert','in.csv',6,'[{"cause":"not-a-number","column":"amount","value":"y","code":null,"message":"''y'' is not a number"}]',X'352c79','["5","y"]');
CREATE TABLE reject_counts (
        run   INTEGER NOT NULL,
        stage INTEGER NOT NULL,
        cause TEXT NOT NULL,
        field TEXT NOT NULL,
        total INTEGER NOT NULL,
        open  INTEGER NOT NULL,
        PRIMARY KEY (run, stage, cause, field)
    ) WITHOUT ROWID;
INSERT INTO reject_counts VALUES(1,1,'not-a-number','amount',2,2);
INSERT INTO reject_counts VALUES(2,1,'not-a-number','amount',2,2);
INSERT INTO reject_counts VALUES(3,1,'not-a-number','amount',2,2);
INSERT INTO reject_counts VALUES(5,0,'not-a-number','amount',2,2);
CREATE TABLE mails (
        run  INTEGER NOT NULL,
        mail TEXT NOT NULL
    );
CREATE TABLE schedules (
        file     TEXT NOT NULL,
        workflow TEXT NOT NULL,
        second   INTEGER NOT NULL,
        PRIMARY KEY (file, workflow)
    ) WITHOUT ROWID;
CREATE TABLE saved (
        job   TEXT NOT NULL,
        name  TEXT NOT NULL,
        value TEXT NOT NULL,
        run   INTEGER,
        PRIMARY KEY (job, name)
    );
INSERT INTO saved VALUES('folder:/Sales','m.numbered','5',5);
INSERT INTO saved VALUES('folder:/Sales','m.Highest','60',5);
CREATE TABLE replayed (
        run    INTEGER NOT NULL,
        row    INTEGER NOT NULL,
        reject INTEGER NOT NULL,
        branched INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (run, row)
    ) WITHOUT ROWID;
CREATE TABLE appends (
        id            INTEGER PRIMARY KEY,
        run           INTEGER NOT NULL,
        commit_number INTEGER NOT NULL,
        path          TEXT NOT NULL,
        subjects      TEXT NOT NULL,
        text          BLOB NOT NULL
    );
CREATE TABLE started_appends (
        append      INTEGER PRIMARY KEY,
        start       INTEGER NOT NULL,
        provisional INTEGER NOT NULL
    );
CREATE TABLE published (
        run    INTEGER NOT NULL,
        path   TEXT NOT NULL,
        start  INTEGER NOT NULL,
        length INTEGER NOT NULL,
        hash   INTEGER NOT NULL
    );
INSERT INTO published VALUES(1,'@HERE@/home/BadFiles/whole.bad',0,24,6927234444707419411);
INSERT INTO published VALUES(2,'@HERE@/home/BadFiles/halfway.bad',0,12,-7749098125265830751);
INSERT INTO published VALUES(2,'@HERE@/home/BadFiles/halfway.bad',12,12,6391078573288459864);
INSERT INTO published VALUES(3,'@HERE@/home/BadFiles/out.bad',0,12,-7749098125265830751);
INSERT INTO published VALUES(3,'@HERE@/home/BadFiles/out.bad',12,12,6391078573288459864);
CREATE TABLE shown (
        run      INTEGER NOT NULL,
        path     TEXT NOT NULL,
        subjects TEXT NOT NULL
    );
INSERT INTO shown VALUES(2,'@HERE@/home/BadFiles/halfway.bad','[327681]');
INSERT INTO shown VALUES(3,'@HERE@/home/BadFiles/out.bad','[131073]');
INSERT INTO shown VALUES(3,'@HERE@/home/BadFiles/out.bad','[327681]');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('runs',5);
CREATE INDEX sessions ON runs (part_of);
CREATE INDEX replays ON runs (replay_of);
CREATE INDEX runs_by_job ON runs (part_of, job);
CREATE INDEX runs_by_status ON runs (part_of, status);
CREATE INDEX runs_by_job_and_status ON runs (part_of, job, status);
CREATE INDEX reject_groups ON rejects (stage, cause, field);
CREATE TRIGGER count_changed_reject AFTER UPDATE OF state ON rejects BEGIN
        UPDATE reject_counts SET open = open + (new.state = 'open') - (old.state = 'open')
        WHERE run = old.key >> 36 AND stage = old.stage AND cause = old.cause AND field = coalesce(old.field, '');
    END;
CREATE TRIGGER count_dropped_reject AFTER DELETE ON rejects BEGIN
        UPDATE reject_counts SET total = total - 1, open = open - (old.state = 'open')
        WHERE run = old.key >> 36 AND stage = old.stage AND cause = old.cause AND field = coalesce(old.field, '');
    END;
CREATE INDEX mails_by_run ON mails (run);
CREATE INDEX replayed_rejects ON replayed (reject);
CREATE INDEX published_by_run ON published (run, path);
COMMIT;
PRAGMA user_version = 1;
