//! A start from Workbench: the icon's tool types are the arguments of `top`, and errors come up in
//! a requester.

use alloc::format;
use alloc::string::String;

use amiga::workbench::{Console, Startup};
use amiga_sys::RETURN_OK;

use crate::arguments::{Keyword, VERBOSE};
use crate::commands::{self, top};
use crate::failure::Outcome;
use crate::requester;
use crate::shell::Shell;

/// The values that turn a switch off, as leaving it out does.
const OFF: [&str; 4] = ["no", "false", "off", "0"];

/// Runs the program as Workbench has started it, and gives its return code.
pub fn main(startup: &Startup) -> i32 {
    let line = command_line(startup);
    let prints = |line: &String| {
        let is_given = |keyword: &Keyword| line.split(' ').any(|word| word == keyword.name());
        [top::PROFILE, top::DEBUG, VERBOSE].iter().any(is_given)
    };
    let _console = line.as_ref().is_ok_and(prints).then(Console::open);
    let shell = Shell::open();
    match line.and_then(|line| commands::run_line(&shell, &line)) {
        Ok(()) => RETURN_OK as i32,
        Err(failure) => {
            requester::tell(&shell, &failure.text(&shell));
            failure.return_code() as i32
        }
    }
}

/// Turns the tool types into a command line. Unknown ones are ignored: Workbench has its own.
fn command_line(startup: &Startup) -> Outcome<String> {
    let tool_types = startup.tool_types()?;
    let mut line = format!("{} {}", top::COMMAND.name, top::GUI.name());
    for keyword in top::COMMAND.keywords() {
        let name = keyword.name();
        let value = tool_types.iter().find_map(|tool_type| {
            let (key, value) = tool_type.split_once('=').unwrap_or((tool_type, ""));
            key.trim().eq_ignore_ascii_case(name).then(|| value.trim())
        });
        match value.filter(|_| name != top::GUI.name()) {
            Some(value) if !keyword.template.ends_with("/S") => {
                let quoted = value.replace('*', "**").replace('"', "*\"");
                line += &format!(" {name}=\"{quoted}\"");
            }
            Some(value) if !OFF.iter().any(|off| off.eq_ignore_ascii_case(value)) => {
                line += &format!(" {name}");
            }
            _ => {}
        }
    }
    Ok(line)
}
