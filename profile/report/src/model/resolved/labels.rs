//! Names for the rows of one table, of which no two read the same.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use super::function::FunctionId;
use super::functions::Functions;
use crate::cancel::Cancel;
use crate::text::{Detail, fit_apart};

struct Label {
    id: FunctionId,
    name: String,
    /// A function of another module has the same name.
    is_shared: bool,
}

/// Each name is short, but for the lists that tell it from the others of its module.
pub struct Labels<'a> {
    functions: &'a Functions<'a>,
    /// In order of their ids.
    labels: Vec<Label>,
}

impl<'a> Labels<'a> {
    /// With `wide`, every name is whole.
    pub fn new(
        functions: &'a Functions<'a>,
        ids: &mut dyn Iterator<Item = FunctionId>,
        wide: bool,
        cancel: &Cancel,
    ) -> Self {
        let mut seen = vec![false; functions.count()];
        let detail = if wide { Detail::Whole } else { Detail::Short };
        let mut labels: Vec<_> = ids
            .filter(|id| !mem::replace(&mut seen[id.0 as usize], true))
            .take_while(|_| cancel.allows_long_step())
            .map(|id| Label {
                id,
                name: functions[id].shown_name(detail),
                is_shared: false,
            })
            .collect();
        let module = |label: &Label| functions[label.id].module;
        sort::by(&mut labels, |a, b| {
            (&a.name, module(a)).cmp(&(&b.name, module(b)))
        });
        for namesakes in labels.chunk_by_mut(|a, b| a.name == b.name) {
            let is_shared = module(&namesakes[0]) != module(&namesakes[namesakes.len() - 1]);
            namesakes.iter_mut().for_each(|it| it.is_shared = is_shared);
            for alike in namesakes.chunk_by_mut(|a, b| module(a) == module(b)) {
                if alike.len() > 1 {
                    tell_apart(functions, alike);
                }
            }
        }
        sort::by(&mut labels, |a, b| a.id.cmp(&b.id));
        Self { functions, labels }
    }

    fn find(&self, id: FunctionId) -> Option<&Label> {
        let at = self.labels.binary_search_by_key(&id, |label| label.id);
        self.labels.get(at.ok()?)
    }

    /// The bare name, for a row that shows the module elsewhere. It is not yet safe for a terminal.
    pub fn name(&self, id: FunctionId) -> &str {
        self.find(id).map_or("?", |label| &label.name)
    }

    /// The name for a row that shows its task. It has its module, unless that is a program.
    pub fn in_task(&self, id: FunctionId) -> String {
        self.qualified(id, !self.functions.is_in_program(id))
    }

    /// The name for a row that shows neither module nor task. It also has a program's module, if that
    /// tells two rows apart.
    pub fn alone(&self, id: FunctionId) -> String {
        let is_shared = self.find(id).is_some_and(|label| label.is_shared);
        self.qualified(id, is_shared || !self.functions.is_in_program(id))
    }

    /// Functions, the innermost first, as far as they fit: `read < load < main`. `end` follows the
    /// outermost.
    ///
    /// The first `least` are given in any case. If they do not fit they lose their modules, and then
    /// the longest lose their middles, so that none is lost whole.
    pub fn chain(
        &self,
        ids: &[FunctionId],
        least: usize,
        end: Option<String>,
        room: usize,
    ) -> String {
        const LINK: &str = " < ";
        const MORE: &str = " < ...";
        let length = |text: &str| text.chars().count();
        let required = &ids[..least.min(ids.len())];
        let for_names = room.saturating_sub(LINK.len() * required.len().saturating_sub(1));
        let has_modules = required
            .iter()
            .map(|&id| length(&self.in_task(id)))
            .sum::<usize>()
            <= for_names;
        let longest = match has_modules {
            true => usize::MAX,
            false => fair_share(
                required.iter().map(|&id| length(self.name(id))).collect(),
                for_names,
            ),
        };
        let names = ids.iter().map(|&id| match has_modules {
            true => self.in_task(id),
            false => self.fitted(id, longest),
        });
        let (count, mut chain) = (ids.len() + usize::from(end.is_some()), String::new());
        let mut used = 0;
        for (at, name) in names.chain(end).enumerate() {
            let link = if at == 0 { "" } else { LINK };
            let reserved = if at + 1 == count { 0 } else { MORE.len() };
            if at >= least && used + link.len() + length(&name) + reserved > room {
                return chain + if used + MORE.len() <= room { MORE } else { "" };
            }
            used += link.len() + length(&name);
            chain = chain + link + &name;
        }
        chain
    }

    /// A name in `width` characters, which keep what tells it from the other names.
    fn fitted(&self, id: FunctionId, width: usize) -> String {
        let name = self.name(id);
        if name.len() <= width {
            return name.into();
        }
        // Only a name that begins alike can read the same once it is cut.
        let head = &name.as_bytes()[..width / 4];
        let others = self.labels.iter().map(|label| label.name.as_str());
        let alike = others.filter(|other| other.as_bytes().starts_with(head));
        let names = Vec::from_iter([name].into_iter().chain(alike).map(String::from));
        fit_apart(names.clone(), width, &mut |index| names[index].clone()).swap_remove(0)
    }

    fn qualified(&self, id: FunctionId, with_module: bool) -> String {
        match self.functions.module_name(self.functions[id].module) {
            module if with_module && module != "?" => format!("{module}`{}", self.name(id)),
            _ => self.name(id).into(),
        }
    }
}

/// The greatest limit under which these lengths add up to `room` at most.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    sort::ascending(&mut lengths, |&length| length);
    for (index, &length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - index);
        if length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

/// Gives functions of one module and short name the least detail at which each is unique.
fn tell_apart(functions: &Functions, alike: &mut [Label]) {
    for detail in [Detail::Whole, Detail::Parameters, Detail::Templates] {
        let name = |label: &Label| functions[label.id].shown_name(detail);
        let names: Vec<String> = alike.iter().map(name).collect();
        let order = sort::order(names.len(), &|a, b| names[a].cmp(&names[b]));
        for same in order.chunk_by(|&a, &b| names[a as usize] == names[b as usize]) {
            for at in same.iter().map(|&at| at as usize) {
                if same.len() == 1 || detail == Detail::Whole {
                    alike[at].name.clone_from(&names[at]);
                }
            }
        }
    }
}
