PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "rowkeep_checkpoints" (
  checkpoint_key varchar(240) NOT NULL PRIMARY KEY,
  format_version integer NOT NULL,
  owner varchar(64) NOT NULL,
  state text,
  updated_at timestamp NOT NULL
);
INSERT INTO rowkeep_checkpoints VALUES('key:whole:first',1,'22d36549a6884949cb48338af596af6b','{"version":1,"run":"5de7d7f69b7a47fe7a1ed9db557369e1","input":"cfdd9c11e9d63666dddd057f21b48bec","commits":1,"through":6,"groups_opened":1,"groups_done":1,"tally":{"ledger":{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"input","kind":"source","in":6,"out":6,"rejected":0,"filtered":0,"truncated":0},{"name":"whole","kind":"target","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0}]},"errors":[0,2],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":true,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-29 03:50:32.885736');
INSERT INTO rowkeep_checkpoints VALUES('run:3d194ae8403f22cce3a908c89062db3e',1,'eee14fd7f3631dbaa536022cfb6bdc80','{"version":1,"run":"3d194ae8403f22cce3a908c89062db3e","input":"cfdd9c11e9d63666dddd057f21b48bec","commits":2,"through":4,"groups_opened":1,"groups_done":0,"tally":{"ledger":{"rows":{"read":4,"applied":3,"rejected":1,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":1},"stages":[{"name":"input","kind":"source","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"halfway","kind":"target","in":4,"out":3,"rejected":1,"filtered":0,"truncated":0}]},"errors":[0,1],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":false,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-29 03:50:32.938237');
INSERT INTO rowkeep_checkpoints VALUES('run:61b067deec81e6505883969a13596436',1,'394c998a9fafb6331f252cfb62e039ad','{"version":1,"run":"61b067deec81e6505883969a13596436","input":"7b36d478df1a54f10902c680a2b29d44","commits":1,"through":6,"groups_opened":1,"groups_done":1,"tally":{"ledger":{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"src","kind":"source","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0},{"name":"numbered","kind":"sequence","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"marked","kind":"expression","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0}]},"errors":[2,0,0,0],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":true,"renames":[],"variables":[["m.Highest","60"]],"division":null,"pages":0}','2026-12-29 03:50:33.041866');
INSERT INTO rowkeep_checkpoints VALUES('run:45917c280d358b6bb1ef820dad3f3b77',1,'edbe7e714b1d964169290649cd7b5fab','{"version":1,"run":"45917c280d358b6bb1ef820dad3f3b77","input":"86d89550149bc0a0cf1b0e174896683a","commits":1,"through":4,"groups_opened":1,"groups_done":1,"tally":{"ledger":{"rows":{"read":4,"applied":1,"rejected":3,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2,"check":1},"stages":[{"name":"src","kind":"source","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"found","kind":"lookup","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":4,"out":1,"rejected":3,"filtered":0,"truncated":0}]},"errors":[0,0,3],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":true,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-29 03:50:33.105281');
INSERT INTO rowkeep_checkpoints VALUES('run:a67aa1b48ee2c68dea3ddb2e59dd97dd',1,'eeea20b0c4ee5e5110b1e63784710f9c','{"version":1,"run":"a67aa1b48ee2c68dea3ddb2e59dd97dd","input":null,"commits":1,"through":3,"groups_opened":1,"groups_done":1,"tally":{"ledger":{"rows":{"read":3,"applied":1,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":1,"check":1},"stages":[{"name":"src","kind":"source","in":0,"out":0,"rejected":0,"filtered":0,"truncated":0},{"name":"found","kind":"lookup","in":0,"out":0,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":3,"out":1,"rejected":2,"filtered":0,"truncated":0}]},"errors":[0,0,2],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":true,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-29 03:50:33.160774');
INSERT INTO rowkeep_checkpoints VALUES('key:sorted:night',1,'b7932f02084f5eb67d20e2a3106a3a70','{"version":1,"run":"ecda793f32402c75097377ad28bb292f","input":"11eb25dc7d0b67d4679e5167cdf02e4f","commits":5,"through":10,"groups_opened":1,"groups_done":0,"tally":{"ledger":{"rows":{"read":6,"applied":3,"rejected":1,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":1},"stages":[{"name":"src","kind":"source","in":6,"out":6,"rejected":0,"filtered":0,"truncated":0},{"name":"backwards","kind":"sort","in":6,"out":4,"rejected":0,"filtered":0,"truncated":0,"folded":2},{"name":"numbered","kind":"sequence","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":4,"out":3,"rejected":1,"filtered":0,"truncated":0}]},"errors":[0,0,0,1],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":false,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-29 03:50:33.21277');
INSERT INTO rowkeep_checkpoints VALUES('key:child,parent:night',1,'d40f0a80e85e52eaad21a7da7f509d7b','{"version":1,"run":"d32b694506487c5b75489391d8d6130c","input":"f1ee3bd8bea43dffaa4805d49c2cf907","commits":2,"through":4,"groups_opened":1,"groups_done":0,"tally":{"ledger":{"rows":{"read":4,"applied":3,"rejected":1,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":1},"stages":[{"name":"children","kind":"source","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"parents","kind":"source","in":0,"out":0,"rejected":0,"filtered":0,"truncated":0},{"name":"child","kind":"target","in":4,"out":3,"rejected":1,"filtered":0,"truncated":0},{"name":"parent","kind":"target","in":0,"out":0,"rejected":0,"filtered":0,"truncated":0}]},"errors":[0,0,1,0],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":false,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-29 03:50:33.257912');
CREATE TABLE IF NOT EXISTS "whole" (
  "id" integer,
  "amount" integer
);
INSERT INTO whole VALUES(1,10);
INSERT INTO whole VALUES(3,30);
INSERT INTO whole VALUES(4,40);
INSERT INTO whole VALUES(6,60);
CREATE TABLE PMERR_SESS (
  REPOSITORY_GID varchar(240),
  WORKFLOW_RUN_ID bigint NOT NULL,
  WORKLET_RUN_ID bigint,
  SESS_INST_ID bigint NOT NULL,
  SESS_START_TIME timestamp,
  SESS_UTC_TIME bigint,
  REPOSITORY_NAME varchar(240),
  FOLDER_NAME varchar(240),
  WORKFLOW_NAME varchar(240),
  TASK_INST_PATH varchar(240),
  MAPPING_NAME varchar(240),
  LINE_NO bigint NOT NULL,
  CONSTRAINT PMERR_SESS_PK PRIMARY KEY (WORKFLOW_RUN_ID, SESS_INST_ID, LINE_NO)
);
INSERT INTO PMERR_SESS VALUES('5de7d7f69b7a47fe7a1ed9db557369e1',1,0,1,'2026-12-29 03:50:32.869493',1798516232,'rowkeep','default','load','load in.csv into whole','load',1);
CREATE TABLE PMERR_MSG (
  REPOSITORY_GID varchar(240),
  WORKFLOW_RUN_ID bigint NOT NULL,
  WORKLET_RUN_ID bigint,
  SESS_INST_ID bigint NOT NULL,
  TRANS_MAPPLET_INST varchar(240),
  TRANS_NAME varchar(240) NOT NULL,
  TRANS_GROUP varchar(240),
  TRANS_PART_INDEX bigint,
  TRANS_ROW_ID bigint NOT NULL,
  ERROR_SEQ_NUM bigint NOT NULL,
  ERROR_TIMESTAMP timestamp,
  ERROR_UTC_TIME bigint,
  ERROR_CODE bigint,
  ERROR_MSG varchar(2000),
  ERROR_TYPE bigint,
  LINE_NO bigint NOT NULL,
  CONSTRAINT PMERR_MSG_PK PRIMARY KEY (WORKFLOW_RUN_ID, SESS_INST_ID, TRANS_NAME, TRANS_ROW_ID, ERROR_SEQ_NUM, LINE_NO)
);
INSERT INTO PMERR_MSG VALUES('5de7d7f69b7a47fe7a1ed9db557369e1',1,0,1,'n/a','whole','input',1,2,1,'2026-12-29 03:50:32.8943',1798516232,8229,'''x'' is not a number',2,1);
INSERT INTO PMERR_MSG VALUES('5de7d7f69b7a47fe7a1ed9db557369e1',1,0,1,'n/a','whole','input',1,5,1,'2026-12-29 03:50:32.8943',1798516232,8229,'''y'' is not a number',2,1);
CREATE TABLE PMERR_DATA (
  REPOSITORY_GID varchar(240),
  WORKFLOW_RUN_ID bigint NOT NULL,
  WORKLET_RUN_ID bigint,
  SESS_INST_ID bigint NOT NULL,
  TRANS_MAPPLET_INST varchar(240),
  TRANS_NAME varchar(240) NOT NULL,
  TRANS_GROUP varchar(240),
  TRANS_PART_INDEX bigint,
  TRANS_ROW_ID bigint NOT NULL,
  TRANS_ROWDATA varchar(2000),
  SOURCE_ROW_ID bigint,
  SOURCE_ROW_TYPE bigint,
  SOURCE_ROW_DATA varchar(2000),
  LINE_NO bigint NOT NULL,
  CONSTRAINT PMERR_DATA_PK PRIMARY KEY (WORKFLOW_RUN_ID, SESS_INST_ID, TRANS_NAME, TRANS_ROW_ID, LINE_NO)
);
INSERT INTO PMERR_DATA VALUES('5de7d7f69b7a47fe7a1ed9db557369e1',1,0,1,'n/a','whole','input',1,2,'D:2|O:x',2,0,'D:2|D:x',1);
INSERT INTO PMERR_DATA VALUES('5de7d7f69b7a47fe7a1ed9db557369e1',1,0,1,'n/a','whole','input',1,5,'D:5|O:y',5,0,'D:5|D:y',1);
CREATE TABLE PMERR_TRANS (
  REPOSITORY_GID varchar(240),
  WORKFLOW_RUN_ID bigint NOT NULL,
  WORKLET_RUN_ID bigint,
  SESS_INST_ID bigint NOT NULL,
  TRANS_MAPPLET_INST varchar(240),
  TRANS_NAME varchar(240) NOT NULL,
  TRANS_GROUP varchar(240),
  TRANS_ATTR varchar(2000),
  SRC_MAPPLET_INST varchar(240),
  SOURCE_NAME varchar(240),
  SOURCE_ATTR varchar(2000),
  LINE_NO bigint NOT NULL,
  CONSTRAINT PMERR_TRANS_PK PRIMARY KEY (WORKFLOW_RUN_ID, SESS_INST_ID, TRANS_NAME, LINE_NO)
);
INSERT INTO PMERR_TRANS VALUES('5de7d7f69b7a47fe7a1ed9db557369e1',1,0,1,'n/a','whole','input','id:bigint, amount:bigint','n/a','input','id:text, amount:text',1);
CREATE TABLE IF NOT EXISTS "halfway" (
  "id" integer,
  "amount" integer
);
INSERT INTO halfway VALUES(1,10);
INSERT INTO halfway VALUES(3,30);
INSERT INTO halfway VALUES(4,40);
CREATE TABLE IF NOT EXISTS "numbered" (
  "id" integer,
  "amount" integer,
  "number" integer,
  "highest" integer
);
INSERT INTO numbered VALUES(1,10,1,10);
INSERT INTO numbered VALUES(3,30,2,30);
INSERT INTO numbered VALUES(4,40,3,40);
INSERT INTO numbered VALUES(6,60,4,60);
CREATE TABLE customers (code text, key integer);
INSERT INTO customers VALUES('A',1);
INSERT INTO customers VALUES('B',2);
CREATE TABLE facts (id integer, key integer, amount integer check (amount < 50));
INSERT INTO facts VALUES(1,1,10);
INSERT INTO facts VALUES(2,1,20);
CREATE TABLE sorted (id integer, amount integer, number integer);
INSERT INTO sorted VALUES(6,60,1);
INSERT INTO sorted VALUES(4,40,3);
INSERT INTO sorted VALUES(3,30,4);
CREATE TABLE parent (id integer primary key);
CREATE TABLE child (id integer, amount integer, parent references parent);
INSERT INTO child VALUES(1,10,NULL);
INSERT INTO child VALUES(3,30,NULL);
INSERT INTO child VALUES(4,40,NULL);
COMMIT;
PRAGMA user_version = 0;
