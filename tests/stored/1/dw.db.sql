PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "rowkeep_checkpoints" (
  checkpoint_key varchar(240) NOT NULL PRIMARY KEY,
  format_version integer NOT NULL,
  owner varchar(64) NOT NULL,
  state text,
  updated_at timestamp NOT NULL
);
INSERT INTO rowkeep_checkpoints VALUES('key:whole:first',1,'efc75b9001c106ddbf96b3bddb5d4012','{"version":1,"run":"271dd249da1e67f9beac824ec34b6914","input":"cfdd9c11e9d63666dddd057f21b48bec","commits":1,"through":6,"groups_opened":1,"groups_done":1,"tally":{"ledger":{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"input","kind":"source","in":6,"out":6,"rejected":0,"filtered":0,"truncated":0},{"name":"whole","kind":"target","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0}]},"errors":[0,2],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":true,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-26 16:58:04.910314');
INSERT INTO rowkeep_checkpoints VALUES('run:f8b80044a23de74ecdf6ec3dd809a86a',1,'6b037b29d7bb78e37444b43f23e6dd1b','{"version":1,"run":"f8b80044a23de74ecdf6ec3dd809a86a","input":"cfdd9c11e9d63666dddd057f21b48bec","commits":2,"through":4,"groups_opened":1,"groups_done":0,"tally":{"ledger":{"rows":{"read":4,"applied":3,"rejected":1,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":1},"stages":[{"name":"input","kind":"source","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"halfway","kind":"target","in":4,"out":3,"rejected":1,"filtered":0,"truncated":0}]},"errors":[0,1],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":false,"renames":[],"variables":[],"division":null,"pages":0}','2026-12-26 16:58:04.981325');
INSERT INTO rowkeep_checkpoints VALUES('run:4f5b9d1405f4547eff7bd27ad6f4441f',1,'5d9ec716c0894711cb3cbd1c2890e523','{"version":1,"run":"4f5b9d1405f4547eff7bd27ad6f4441f","input":"7b36d478df1a54f10902c680a2b29d44","commits":1,"through":6,"groups_opened":1,"groups_done":1,"tally":{"ledger":{"rows":{"read":6,"applied":4,"rejected":2,"filtered":0,"rolled_back":0,"truncated":0},"causes":{"not-a-number":2},"stages":[{"name":"src","kind":"source","in":6,"out":4,"rejected":2,"filtered":0,"truncated":0},{"name":"numbered","kind":"sequence","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"marked","kind":"expression","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":4,"out":4,"rejected":0,"filtered":0,"truncated":0}]},"errors":[2,0,0,0],"in_tables":{"rows":0,"truncated":0},"in_files":{"rows":0,"truncated":0}},"finished":true,"renames":[],"variables":[["m.Highest","60"]],"division":null,"pages":0}','2026-12-26 16:58:05.17608');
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
INSERT INTO PMERR_SESS VALUES('271dd249da1e67f9beac824ec34b6914',1,0,1,'2026-12-26 16:58:04.884777',1798304284,'rowkeep','default','load','load in.csv into whole','load',1);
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
INSERT INTO PMERR_MSG VALUES('271dd249da1e67f9beac824ec34b6914',1,0,1,'n/a','whole','input',1,2,1,'2026-12-26 16:58:04.91757',1798304284,8229,'''x'' is not a number',2,1);
INSERT INTO PMERR_MSG VALUES('271dd249da1e67f9beac824ec34b6914',1,0,1,'n/a','whole','input',1,5,1,'2026-12-26 16:58:04.91757',1798304284,8229,'''y'' is not a number',2,1);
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
INSERT INTO PMERR_DATA VALUES('271dd249da1e67f9beac824ec34b6914',1,0,1,'n/a','whole','input',1,2,'D:2|O:x',2,0,'D:2|D:x',1);
INSERT INTO PMERR_DATA VALUES('271dd249da1e67f9beac824ec34b6914',1,0,1,'n/a','whole','input',1,5,'D:5|O:y',5,0,'D:5|D:y',1);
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
INSERT INTO PMERR_TRANS VALUES('271dd249da1e67f9beac824ec34b6914',1,0,1,'n/a','whole','input','id:bigint, amount:bigint','n/a','input','id:text, amount:text',1);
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
COMMIT;
PRAGMA user_version = 0;
