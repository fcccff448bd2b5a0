//! `rowkeep man`: one page for all commands, made of their help.

use clap::Command;
use clap_mangen::Man;
use rowkeep_core::Result;

/// `program` must not be built yet, or each command would repeat the global flags.
pub fn page(program: Command) -> Result<String> {
    let whole = Man::new(program.clone());
    // Hyphenation would break flags and file names.
    let mut page = String::from(".nr HY 0\n.ds AD l\n");
    page += &roff(|out| {
        whole.render_title(out)?;
        whole.render_name_section(out)?;
        whole.render_synopsis_section(out)?;
        whole.render_options_section(out)
    })?;
    page += &closing_text(&whole)?;
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{} {}", program.get_name(), command.get_name());
        let mut command = command.clone().bin_name(&name).disable_help_flag(true);
        let usage = command.render_usage().to_string().replace("Usage: ", "");
        let part = Man::new(command.override_usage(usage));
        page += &format!(".SH \"{}\"\n", name.to_uppercase());
        page += &roff(|out| part.render_synopsis_section(out))?.replace(".SH SYNOPSIS\n", "");
        page += &roff(|out| part.render_description_section(out))?.replace(".SH DESCRIPTION", ".PP");
        page += &roff(|out| part.render_options_section(out))?.replace(".SH OPTIONS\n", "").replace(".SH ", ".SS ");
        page += &closing_text(&part)?;
    }
    Ok(page)
}

/// Examples keep their lines.
fn closing_text(man: &Man) -> Result<String> {
    Ok(roff(|out| man.render_extra_section(out))?.replace(".SH EXTRA", ".PP\n.nf") + ".fi\n")
}

fn roff(render: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<String> {
    let mut bytes = Vec::new();
    render(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
