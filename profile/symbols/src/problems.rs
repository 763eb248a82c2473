//! Decides what the user is told about the files that gave no names.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{NameProblem, NameSource, Names};

use crate::fault::Fault;
use crate::request::Request;
use crate::text::file_name;

/// What the search for a module's files came to.
#[derive(Default)]
pub struct Problems {
    list: Vec<NameProblem>,
    /// The file that has the module's code.
    pub program: Option<String>,
    /// The name in the program's debug link, until a file of that name has been opened.
    pub missing_link: Option<String>,
    /// A symbol table or a map of this build has been read.
    pub has_symbols: bool,
}

impl Problems {
    pub fn add(&mut self, problem: NameProblem) {
        if !self.list.contains(&problem) {
            self.list.push(problem);
        }
    }

    pub fn add_fault(&mut self, fault: Fault, path: &str) {
        self.add(match fault {
            Fault::Damaged => NameProblem::Damaged(path.into()),
            Fault::OtherBuild => NameProblem::OtherBuild(path.into()),
            Fault::OutOfMemory => NameProblem::OutOfMemory(path.into()),
            #[cfg(not(feature = "inlined"))]
            Fault::Compressed => NameProblem::Compressed(path.into()),
            Fault::Ambiguous => NameProblem::Ambiguous(path.into()),
            Fault::NothingToCompare => return,
        });
    }

    /// The problems that explain what `names` lack. Each lack gets its real cause, and no other.
    pub fn explain(mut self, request: &Request, names: &Names) -> Vec<NameProblem> {
        let lacks_lines = request.lines && !has_own_lines(names);
        if self.has_symbols && !lacks_lines {
            // The search has found the right file. Only one that the user named is still news.
            self.list.retain(|problem| match problem {
                NameProblem::OtherBuild(file) => request.places.contains(file),
                problem => !matches!(problem, NameProblem::Compressed(_)),
            });
        } else if (lacks_lines || !has_symbols(names))
            && let Some(cause) = self.cause(request, names)
        {
            self.add(cause);
        }
        // The earlier attempt's problems stand unless this one has read the symbols too.
        let earlier = request.known.filter(|_| !self.has_symbols);
        for problem in earlier.iter().flat_map(|known| &known.problems) {
            let is_solved = match problem {
                NameProblem::NotFound(_)
                | NameProblem::OtherBuild(_)
                | NameProblem::Ambiguous(_) => self.program.is_some(),
                NameProblem::NoInterface(_) => !self.list.contains(problem),
                _ => false,
            };
            if !is_solved {
                self.add(problem.clone());
            }
        }
        self.list
    }

    /// Why symbols or lines are missing, if no refused file says so already.
    fn cause(&mut self, request: &Request, names: &Names) -> Option<NameProblem> {
        let path = self.program.as_ref().unwrap_or(&request.module.path);
        let mut refused = self.list.iter().filter_map(|problem| match problem {
            NameProblem::Damaged(file)
            | NameProblem::OtherBuild(file)
            | NameProblem::OutOfMemory(file)
            | NameProblem::Ambiguous(file)
            | NameProblem::Compressed(file) => Some(file_name(file)),
            _ => None,
        });
        // It is no use asking for a file in which the Amiga has found nothing more.
        let has_more = |known: &Names| {
            let no_lines = |problem: &_| matches!(problem, NameProblem::NoLines(_));
            has_symbols(known) && !known.problems.iter().any(no_lines)
        };
        match self.missing_link.take() {
            _ if refused
                .any(|file| self.has_symbols || file.eq_ignore_ascii_case(file_name(path))) =>
            {
                None
            }
            Some(link) => Some(NameProblem::NoDebugFile(link)),
            None if self.has_symbols || self.program.is_some() && has_symbols(names) => {
                Some(NameProblem::NoLines(path.clone()))
            }
            None if self.program.is_some() => Some(NameProblem::Stripped(path.clone())),
            None => {
                (request.known.is_none_or(has_more)).then(|| NameProblem::NotFound(path.clone()))
            }
        }
    }
}

fn has_symbols(names: &Names) -> bool {
    names.source >= NameSource::LinkerMap
}

/// Whether there are lines, and not just the C library's in a program that was built without `-g`.
fn has_own_lines(names: &Names) -> bool {
    let main = names.functions.iter().find(|f| f.name == "main");
    let is_in_main = |offset| names.function(offset).is_some_and(|f| f.name == "main");
    match main {
        Some(_) => names.lines.iter().any(|line| is_in_main(line.offset)),
        None => !names.lines.is_empty(),
    }
}
