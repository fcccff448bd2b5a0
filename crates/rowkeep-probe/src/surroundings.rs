//! The `$PM` names that come from the home and the environment.

use std::path::Path;

use rowkeep_core::{DataType, Setting};
use rowkeep_job::Job;

/// The `$PM` folders, each with its name in the home.
pub const FOLDERS: [(&str, &str); 9] = [
    ("$PMBadFileDir", "BadFiles"),
    ("$PMSessionLogDir", "SessLogs"),
    ("$PMWorkflowLogDir", "WorkflowLogs"),
    ("$PMSourceFileDir", "SrcFiles"),
    ("$PMTargetFileDir", "TgtFiles"),
    ("$PMLookupFileDir", "LkpFiles"),
    ("$PMCacheDir", "Cache"),
    ("$PMTempDir", "Temp"),
    ("$PMStorageDir", "Storage"),
];

/// The `$PM` names that are the same for all of a job, unless they are set.
pub fn surroundings(job: &Job, home: &Path) -> Vec<Setting> {
    let texts = [
        ("$PMFolderName", job.folder.clone().unwrap_or_default()),
        ("$PMRepositoryServiceName", job.repository.clone().unwrap_or_default()),
        ("$PMRepositoryUserName", std::env::var("USER").unwrap_or_default()),
        ("$PMIntegrationServiceName", service().unwrap_or("rowkeep".into())),
        ("$PMRootDir", home.display().to_string()),
        ("$PMSuccessEmailUser", String::new()),
        ("$PMFailureEmailUser", String::new()),
    ];
    let folders = FOLDERS.map(|(name, folder)| (name, format!("$PMRootDir/{folder}")));
    let texts = texts.into_iter().chain(folders).map(|(name, text)| Setting::typed(name, DataType::TEXT, Some(text)));
    texts.chain(["$PMSessionErrorThreshold", "$PMSessionLogCount"].map(|name| Setting::new(name, "0"))).collect()
}

/// The name of the Integration Service that rowkeep stands in for.
pub fn service() -> Option<String> {
    std::env::var("ROWKEEP_SERVICE").ok()
}
