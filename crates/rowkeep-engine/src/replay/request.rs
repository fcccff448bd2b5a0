//! Makes a replay's request and plan of its run's.

use rowkeep_core::{Result, bail};
use rowkeep_job::{Errors, RejectLink};
use rowkeep_plan::{Destination, Plan};

use crate::recipe::Recipe;

/// Takes out what a run does only once, and its limits.
pub(super) fn make_replay(recipe: &mut Recipe, of: u64, dry_run: bool) {
    let request = &mut recipe.request;
    request.title = format!("replay the rejects of run {of}");
    request.dry_run = dry_run;
    request.run_key = None;
    request.within = None;

    let mapping = request.mapping_mut();
    let of_sources = mapping.sources.values_mut().map(|it| (&mut it.errors, &mut it.reject_link));
    let of_steps = mapping.steps.values_mut().map(|it| (&mut it.errors, &mut it.reject_link));
    let of_targets = mapping.targets.values_mut().map(|it| (&mut it.errors, &mut it.reject_link));
    for (errors, link) in of_sources.chain(of_steps).chain(of_targets) {
        errors.iter_mut().for_each(lift_limits);
        link.iter_mut().for_each(lift_link_limits);
    }
    lift_limits(&mut mapping.errors);
    mapping.parallel = Default::default();
    mapping.commit.every = None;
    mapping.commit.at_end = None;
    mapping.commit.rollback_on_errors = false;
    for target in mapping.targets.values_mut() {
        target.create = false;
        target.truncate = Default::default();
        target.min_rows = None;
        target.pre_sql = None;
        target.post_sql = None;
    }

    recipe.pins.sources.values_mut().for_each(|source| source.share = None);
    // Its variables are as they were, and its sequences go on from where they are now.
    let variables = &recipe.request.mapping().variables;
    let is_variable =
        |name: &str| variables.keys().any(|own| name.ends_with(&format!(".{}", own.trim_start_matches('$'))));
    recipe.pins.start_values.retain(|name, _| is_variable(name));
}

fn lift_limits(errors: &mut Errors) {
    errors.abort_after = None;
    errors.abort_percent = None;
    errors.abort_percent_from = None;
}

fn lift_link_limits(link: &mut RejectLink) {
    link.abort_after = None;
    link.abort_percent = None;
    link.abort_percent_from = None;
}

/// Puts all the groups of a load order into one. The plan keeps the stages of its run, which traces refer to.
pub(crate) fn make_one_transaction(plan: &mut Plan) -> Result<()> {
    plan.groups = 1;
    plan.stages.iter_mut().for_each(|stage| stage.group = 0);
    let mut paths = Vec::new();
    for (_, target) in plan.targets() {
        let Destination::File(file) = &target.destination else { continue };
        if paths.contains(&&file.path) && !file.is_discarded() {
            bail!("several targets write {} one after another, which a replay can't", file.path.display());
        }
        paths.push(&file.path);
    }
    Ok(())
}
