<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE POWERMART SYSTEM "powrmart.dtd">
<POWERMART>
  <REPOSITORY NAME="Repo">
    <FOLDER NAME="Sales">
      <SOURCE NAME="staged" DATABASETYPE="PostgreSQL" DBDNAME="DW">
        <SOURCEFIELD NAME="ID" DATATYPE="integer" PRECISION="10" FIELDNUMBER="1"/>
        <SOURCEFIELD NAME="NAME" DATATYPE="varchar" PRECISION="10" FIELDNUMBER="2"/>
      </SOURCE>
      <TARGET NAME="people" DATABASETYPE="PostgreSQL">
        <TARGETFIELD NAME="ID" DATATYPE="integer" PRECISION="10" FIELDNUMBER="1" KEYTYPE="PRIMARY KEY"/>
        <TARGETFIELD NAME="NAME" DATATYPE="varchar" PRECISION="5" FIELDNUMBER="2"/>
      </TARGET>
      <MAPPING NAME="m_sync">
        <TRANSFORMATION NAME="SQ_staged" TYPE="Source Qualifier">
          <TRANSFORMFIELD NAME="ID" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Source Filter" VALUE="staged.ID &gt;= $$From"/>
          <TABLEATTRIBUTE NAME="Number Of Sorted Ports" VALUE="1"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="lkp" TYPE="Lookup Procedure">
          <TRANSFORMFIELD NAME="NewLookupRow" DATATYPE="integer" PRECISION="10" PORTTYPE="DYNLOOKUP/OUTPUT"/>
          <TRANSFORMFIELD NAME="ID" DATATYPE="integer" PRECISION="10" PORTTYPE="LOOKUP/OUTPUT" REF_FIELD="in_ID"/>
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="LOOKUP/OUTPUT" REF_FIELD="in_NAME"/>
          <TRANSFORMFIELD NAME="in_ID" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="in_NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Lookup table name" VALUE="people"/>
          <TABLEATTRIBUTE NAME="Lookup condition" VALUE="ID = in_ID"/>
          <TABLEATTRIBUTE NAME="Connection Information" VALUE="$Target"/>
          <TABLEATTRIBUTE NAME="Dynamic Lookup Cache" VALUE="YES"/>
          <TABLEATTRIBUTE NAME="Insert Else Update" VALUE="YES"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="upd" TYPE="Update Strategy">
          <TRANSFORMFIELD NAME="ID" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="FLAG" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Update Strategy Expression" VALUE="DECODE(FLAG, 1, DD_INSERT, 2, DD_UPDATE, DD_REJECT)"/>
        </TRANSFORMATION>
        <INSTANCE NAME="staged" TRANSFORMATION_NAME="staged" TRANSFORMATION_TYPE="Source Definition" TYPE="SOURCE"/>
        <INSTANCE NAME="SQ_staged" TRANSFORMATION_NAME="SQ_staged" TRANSFORMATION_TYPE="Source Qualifier" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="lkp" TRANSFORMATION_NAME="lkp" TRANSFORMATION_TYPE="Lookup Procedure" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="upd" TRANSFORMATION_NAME="upd" TRANSFORMATION_TYPE="Update Strategy" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="people" TRANSFORMATION_NAME="people" TRANSFORMATION_TYPE="Target Definition" TYPE="TARGET">
          <TABLEATTRIBUTE NAME="Pre SQL" VALUE="insert into log values ('a\;b'); commit;"/>
        </INSTANCE>
        <CONNECTOR FROMINSTANCE="staged" FROMINSTANCETYPE="Source Definition" FROMFIELD="ID" TOINSTANCE="SQ_staged" TOINSTANCETYPE="Source Qualifier" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="staged" FROMINSTANCETYPE="Source Definition" FROMFIELD="NAME" TOINSTANCE="SQ_staged" TOINSTANCETYPE="Source Qualifier" TOFIELD="NAME"/>
        <CONNECTOR FROMINSTANCE="SQ_staged" FROMINSTANCETYPE="Source Qualifier" FROMFIELD="ID" TOINSTANCE="lkp" TOINSTANCETYPE="Lookup Procedure" TOFIELD="in_ID"/>
        <CONNECTOR FROMINSTANCE="SQ_staged" FROMINSTANCETYPE="Source Qualifier" FROMFIELD="NAME" TOINSTANCE="lkp" TOINSTANCETYPE="Lookup Procedure" TOFIELD="in_NAME"/>
        <CONNECTOR FROMINSTANCE="lkp" FROMINSTANCETYPE="Lookup Procedure" FROMFIELD="ID" TOINSTANCE="upd" TOINSTANCETYPE="Update Strategy" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="lkp" FROMINSTANCETYPE="Lookup Procedure" FROMFIELD="NAME" TOINSTANCE="upd" TOINSTANCETYPE="Update Strategy" TOFIELD="NAME"/>
        <CONNECTOR FROMINSTANCE="lkp" FROMINSTANCETYPE="Lookup Procedure" FROMFIELD="NewLookupRow" TOINSTANCE="upd" TOINSTANCETYPE="Update Strategy" TOFIELD="FLAG"/>
        <CONNECTOR FROMINSTANCE="upd" FROMINSTANCETYPE="Update Strategy" FROMFIELD="ID" TOINSTANCE="people" TOINSTANCETYPE="Target Definition" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="upd" FROMINSTANCETYPE="Update Strategy" FROMFIELD="NAME" TOINSTANCE="people" TOINSTANCETYPE="Target Definition" TOFIELD="NAME"/>
        <MAPPINGVARIABLE NAME="$$From" DATATYPE="integer" PRECISION="10" ISPARAM="YES"/>
      </MAPPING>
      <MAPPING NAME="m_calls">
        <TRANSFORMATION NAME="SQ_staged" TYPE="Source Qualifier">
          <TRANSFORMFIELD NAME="ID" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Sql Query" VALUE="select id, name from staged order by id"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="sp" TYPE="Stored Procedure">
          <TRANSFORMFIELD NAME="N" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT"/>
          <TRANSFORMFIELD NAME="RETURN_VALUE" DATATYPE="integer" PRECISION="10" PORTTYPE="RETURN/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Stored Procedure Name" VALUE="abs"/>
          <TABLEATTRIBUTE NAME="Stored Procedure Type" VALUE="Normal"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="sp_lower" TYPE="Stored Procedure">
          <TRANSFORMFIELD NAME="T" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT"/>
          <TRANSFORMFIELD NAME="R" DATATYPE="string" PRECISION="10" PORTTYPE="RETURN/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Stored Procedure Name" VALUE="lower"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="exp" TYPE="Expression">
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT"/>
          <TRANSFORMFIELD NAME="LOW" DATATYPE="string" PRECISION="10" PORTTYPE="OUTPUT" EXPRESSION=":SP.sp_lower(NAME, PROC_RESULT)"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="sql" TYPE="Custom Transformation" TEMPLATENAME="SQL Transform">
          <TRANSFORMFIELD NAME="N" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT"/>
          <TRANSFORMFIELD NAME="LOW" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT"/>
          <TRANSFORMFIELD NAME="SQLError" DATATYPE="string" PRECISION="99" PORTTYPE="OUTPUT"/>
          <TRANSFORMFIELD NAME="TWICE" DATATYPE="integer" PRECISION="10" PORTTYPE="OUTPUT"/>
          <TRANSFORMFIELD NAME="LOW_output" DATATYPE="string" PRECISION="10" PORTTYPE="OUTPUT"/>
          <METADATAEXTENSION NAME="SQL Query" VALUE="select 2 * ?N?"/>
        </TRANSFORMATION>
        <INSTANCE NAME="staged" TRANSFORMATION_NAME="staged" TRANSFORMATION_TYPE="Source Definition" TYPE="SOURCE"/>
        <INSTANCE NAME="SQ_staged" TRANSFORMATION_NAME="SQ_staged" TRANSFORMATION_TYPE="Source Qualifier" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="sp" TRANSFORMATION_NAME="sp" TRANSFORMATION_TYPE="Stored Procedure" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="sp_lower" TRANSFORMATION_NAME="sp_lower" TRANSFORMATION_TYPE="Stored Procedure" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="exp" TRANSFORMATION_NAME="exp" TRANSFORMATION_TYPE="Expression" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="sql" TRANSFORMATION_NAME="sql" TRANSFORMATION_TYPE="Custom Transformation" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="people" TRANSFORMATION_NAME="people" TRANSFORMATION_TYPE="Target Definition" TYPE="TARGET"/>
        <CONNECTOR FROMINSTANCE="staged" FROMINSTANCETYPE="Source Definition" FROMFIELD="ID" TOINSTANCE="SQ_staged" TOINSTANCETYPE="Source Qualifier" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="staged" FROMINSTANCETYPE="Source Definition" FROMFIELD="NAME" TOINSTANCE="SQ_staged" TOINSTANCETYPE="Source Qualifier" TOFIELD="NAME"/>
        <CONNECTOR FROMINSTANCE="SQ_staged" FROMINSTANCETYPE="Source Qualifier" FROMFIELD="ID" TOINSTANCE="sp" TOINSTANCETYPE="Stored Procedure" TOFIELD="N"/>
        <CONNECTOR FROMINSTANCE="SQ_staged" FROMINSTANCETYPE="Source Qualifier" FROMFIELD="NAME" TOINSTANCE="exp" TOINSTANCETYPE="Expression" TOFIELD="NAME"/>
        <CONNECTOR FROMINSTANCE="sp" FROMINSTANCETYPE="Stored Procedure" FROMFIELD="RETURN_VALUE" TOINSTANCE="sql" TOINSTANCETYPE="Custom Transformation" TOFIELD="N"/>
        <CONNECTOR FROMINSTANCE="exp" FROMINSTANCETYPE="Expression" FROMFIELD="LOW" TOINSTANCE="sql" TOINSTANCETYPE="Custom Transformation" TOFIELD="LOW"/>
        <CONNECTOR FROMINSTANCE="sql" FROMINSTANCETYPE="Custom Transformation" FROMFIELD="TWICE" TOINSTANCE="people" TOINSTANCETYPE="Target Definition" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="sql" FROMINSTANCETYPE="Custom Transformation" FROMFIELD="LOW_output" TOINSTANCE="people" TOINSTANCETYPE="Target Definition" TOFIELD="NAME"/>
      </MAPPING>
      <MAPPING NAME="m_commits">
        <TRANSFORMATION NAME="SQ_staged" TYPE="Source Qualifier">
          <TRANSFORMFIELD NAME="ID" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Number Of Sorted Ports" VALUE="1"/>
        </TRANSFORMATION>
        <TRANSFORMATION NAME="tc" TYPE="Transaction Control">
          <TRANSFORMFIELD NAME="ID" DATATYPE="integer" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TRANSFORMFIELD NAME="NAME" DATATYPE="string" PRECISION="10" PORTTYPE="INPUT/OUTPUT"/>
          <TABLEATTRIBUTE NAME="Transaction Control Condition" VALUE="IIF(ID = 2, TC_ROLLBACK_AFTER, TC_COMMIT_AFTER)"/>
        </TRANSFORMATION>
        <INSTANCE NAME="staged" TRANSFORMATION_NAME="staged" TRANSFORMATION_TYPE="Source Definition" TYPE="SOURCE"/>
        <INSTANCE NAME="SQ_staged" TRANSFORMATION_NAME="SQ_staged" TRANSFORMATION_TYPE="Source Qualifier" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="tc" TRANSFORMATION_NAME="tc" TRANSFORMATION_TYPE="Transaction Control" TYPE="TRANSFORMATION"/>
        <INSTANCE NAME="people" TRANSFORMATION_NAME="people" TRANSFORMATION_TYPE="Target Definition" TYPE="TARGET">
          <TABLEATTRIBUTE NAME="Reject Truncated/Overflow Rows" VALUE="YES"/>
        </INSTANCE>
        <CONNECTOR FROMINSTANCE="staged" FROMINSTANCETYPE="Source Definition" FROMFIELD="ID" TOINSTANCE="SQ_staged" TOINSTANCETYPE="Source Qualifier" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="staged" FROMINSTANCETYPE="Source Definition" FROMFIELD="NAME" TOINSTANCE="SQ_staged" TOINSTANCETYPE="Source Qualifier" TOFIELD="NAME"/>
        <CONNECTOR FROMINSTANCE="SQ_staged" FROMINSTANCETYPE="Source Qualifier" FROMFIELD="ID" TOINSTANCE="tc" TOINSTANCETYPE="Transaction Control" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="SQ_staged" FROMINSTANCETYPE="Source Qualifier" FROMFIELD="NAME" TOINSTANCE="tc" TOINSTANCETYPE="Transaction Control" TOFIELD="NAME"/>
        <CONNECTOR FROMINSTANCE="tc" FROMINSTANCETYPE="Transaction Control" FROMFIELD="ID" TOINSTANCE="people" TOINSTANCETYPE="Target Definition" TOFIELD="ID"/>
        <CONNECTOR FROMINSTANCE="tc" FROMINSTANCETYPE="Transaction Control" FROMFIELD="NAME" TOINSTANCE="people" TOINSTANCETYPE="Target Definition" TOFIELD="NAME"/>
      </MAPPING>
      <SESSION NAME="s_sync" MAPPINGNAME="m_sync" REUSABLE="YES">
        <CONFIGREFERENCE REFOBJECTNAME="default_session_config">
          <ATTRIBUTE NAME="Stop on errors" VALUE="5"/>
          <ATTRIBUTE NAME="Error Log Type" VALUE="Relational Database"/>
          <ATTRIBUTE NAME="Error Log Table Name Prefix" VALUE="e_"/>
        </CONFIGREFERENCE>
        <SESSIONCOMPONENT TYPE="Pre-session variable assignment">
          <VALUEPAIR NAME="$$From" VALUE="$$Next"/>
        </SESSIONCOMPONENT>
        <SESSIONCOMPONENT TYPE="Pre-session command">
          <TASK NAME="pre" TYPE="Command">
            <VALUEPAIR NAME="c" VALUE="false"/>
            <VALUEPAIR NAME="d" VALUE="echo pre &gt;&gt; trace" EXECORDER="2"/>
          </TASK>
        </SESSIONCOMPONENT>
        <SESSIONEXTENSION SINSTANCENAME="SQ_staged" TRANSFORMATIONTYPE="Source Qualifier" SUBTYPE="Relational Reader" TYPE="READER">
          <CONNECTIONREFERENCE CONNECTIONNAME="DW"/>
        </SESSIONEXTENSION>
        <SESSIONEXTENSION SINSTANCENAME="people" TRANSFORMATIONTYPE="Target Definition" SUBTYPE="Relational Writer" TYPE="WRITER">
          <CONNECTIONREFERENCE CONNECTIONNAME="DW"/>
          <ATTRIBUTE NAME="Reject file directory" VALUE="$Param_Rejects\"/>
          <ATTRIBUTE NAME="Reject filename" VALUE="people1.bad"/>
        </SESSIONEXTENSION>
        <ATTRIBUTE NAME="Treat source rows as" VALUE="Data driven"/>
      </SESSION>
      <WORKLET NAME="wl_load" REUSABLE="YES">
        <TASK NAME="done" TYPE="Event Raise">
          <ATTRIBUTE NAME="User Defined Event" VALUE="loaded"/>
        </TASK>
        <TASKINSTANCE NAME="Start" TASKNAME="Start" TASKTYPE="Start"/>
        <TASKINSTANCE NAME="s_sync" TASKNAME="s_sync" TASKTYPE="Session" REUSABLE="YES"/>
        <TASKINSTANCE NAME="done" TASKNAME="done" TASKTYPE="Event Raise"/>
        <WORKFLOWLINK FROMTASK="Start" TOTASK="s_sync"/>
        <WORKFLOWLINK FROMTASK="s_sync" TOTASK="done" CONDITION="$s_sync.status = Succeeded"/>
        <WORKFLOWVARIABLE NAME="$$Next" DATATYPE="integer" PRECISION="10" DEFAULTVALUE="0"/>
      </WORKLET>
      <WORKFLOW NAME="wf_sync">
        <SCHEDULER NAME="Scheduler">
          <SCHEDULEINFO>
            <STARTOPTIONS STARTDATE="1/1/2026" STARTTIME="03:30"/>
            <SCHEDULEOPTIONS SCHEDULETYPE="RECURRING">
              <RECURRING DAYS="0" HOURS="6" MINUTES="0"/>
            </SCHEDULEOPTIONS>
          </SCHEDULEINFO>
        </SCHEDULER>
        <TASK NAME="ready" TYPE="Event Wait">
          <ATTRIBUTE NAME="Filewatch name" VALUE="ready"/>
          <ATTRIBUTE NAME="Delete Filewatch File" VALUE="YES"/>
        </TASK>
        <TASK NAME="set" TYPE="Assignment">
          <VALUEPAIR NAME="$$First" VALUE="$$First + 1"/>
        </TASK>
        <TASK NAME="wait" TYPE="Event Wait">
          <ATTRIBUTE NAME="User Defined Event" VALUE="loaded"/>
        </TASK>
        <TASK NAME="pause" TYPE="Timer">
          <TIMER TIMERTYPE="START_RELATIVE_TO_PARENT">
            <RECURRING DAYS="0" HOURS="0" MINUTES="0"/>
          </TIMER>
        </TASK>
        <TASK NAME="sane" TYPE="Decision">
          <ATTRIBUTE NAME="Decision Name" VALUE="$$First = 2"/>
        </TASK>
        <TASK NAME="quit" TYPE="Control">
          <ATTRIBUTE NAME="Control Option" VALUE="Fail Top-Level Workflow"/>
        </TASK>
        <TASK NAME="tell" TYPE="Email">
          <ATTRIBUTE NAME="Email User Name" VALUE="ops@example.com"/>
          <ATTRIBUTE NAME="Email Subject" VALUE="%s %e"/>
        </TASK>
        <TASK NAME="tidy" TYPE="Command">
          <VALUEPAIR NAME="c" VALUE="echo tidy etl/hunter2@db &gt; /dev/null; echo tidy &gt;&gt; trace"/>
        </TASK>
        <TASKINSTANCE NAME="Start" TASKNAME="Start" TASKTYPE="Start"/>
        <TASKINSTANCE NAME="ready" TASKNAME="ready" TASKTYPE="Event Wait"/>
        <TASKINSTANCE NAME="set" TASKNAME="set" TASKTYPE="Assignment"/>
        <TASKINSTANCE NAME="load" TASKNAME="wl_load" TASKTYPE="Worklet" REUSABLE="YES">
          <VALUEPAIR NAME="$$Next" VALUE="$$First"/>
        </TASKINSTANCE>
        <TASKINSTANCE NAME="wait" TASKNAME="wait" TASKTYPE="Event Wait"/>
        <TASKINSTANCE NAME="pause" TASKNAME="pause" TASKTYPE="Timer"/>
        <TASKINSTANCE NAME="sane" TASKNAME="sane" TASKTYPE="Decision"/>
        <TASKINSTANCE NAME="quit" TASKNAME="quit" TASKTYPE="Control"/>
        <TASKINSTANCE NAME="tell" TASKNAME="tell" TASKTYPE="Email"/>
        <TASKINSTANCE NAME="tidy" TASKNAME="tidy" TASKTYPE="Command" TREAT_INPUTLINK_AS_AND="NO"/>
        <WORKFLOWLINK FROMTASK="Start" TOTASK="ready"/>
        <WORKFLOWLINK FROMTASK="ready" TOTASK="set"/>
        <WORKFLOWLINK FROMTASK="set" TOTASK="load"/>
        <WORKFLOWLINK FROMTASK="Start" TOTASK="wait"/>
        <WORKFLOWLINK FROMTASK="wait" TOTASK="pause"/>
        <WORKFLOWLINK FROMTASK="pause" TOTASK="sane"/>
        <WORKFLOWLINK FROMTASK="sane" TOTASK="quit" CONDITION="$sane.Condition = FALSE"/>
        <WORKFLOWLINK FROMTASK="load" TOTASK="tell"/>
        <WORKFLOWLINK FROMTASK="tell" TOTASK="tidy"/>
        <WORKFLOWLINK FROMTASK="quit" TOTASK="tidy"/>
        <WORKFLOWVARIABLE NAME="$$First" DATATYPE="integer" PRECISION="10" DEFAULTVALUE="1"/>
      </WORKFLOW>
    </FOLDER>
  </REPOSITORY>
</POWERMART>
