//! Names for the rows of one table, of which no two read the same.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use super::function::FunctionId;
use super::functions::Functions;
use crate::cancel::Cancel;
use crate::text::Detail;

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

    /// For a row that shows the module elsewhere. It is not yet safe for a terminal.
    pub fn name(&self, id: FunctionId) -> &str {
        self.find(id).map_or("?", |label| &label.name)
    }

    /// For a row that shows its task: the name, after its module unless that is a program.
    pub fn in_task(&self, id: FunctionId) -> String {
        self.qualified(id, !self.functions.is_in_program(id))
    }

    /// For a row that shows neither: a program is named too if that tells two rows apart.
    pub fn alone(&self, id: FunctionId) -> String {
        let is_shared = self.find(id).is_some_and(|label| label.is_shared);
        self.qualified(id, is_shared || !self.functions.is_in_program(id))
    }

    /// The last function of a path and as many of its callers as fit: `read < load < main`. Those
    /// from `kept` on are given in any case, if need be without their modules. `end` follows the outermost.
    pub fn chain(
        &self,
        path: &[FunctionId],
        kept: Option<usize>,
        end: Option<String>,
        room: usize,
    ) -> String {
        const MORE: &str = " < ...";
        let required = path[kept.unwrap_or(path.len())..].iter();
        let has_modules = required
            .map(|&id| self.in_task(id).len() + 3)
            .sum::<usize>()
            <= room.saturating_add(3);
        let names = (path.iter().rev()).map(|&id| match has_modules {
            true => self.in_task(id),
            false => self.name(id).into(),
        });
        let count = path.len() + usize::from(end.is_some());
        let least = kept.map_or(1, |kept| path.len() - kept);
        let mut chain = String::new();
        for (at, name) in names.chain(end).enumerate() {
            let reserved = if at + 1 == count { 0 } else { MORE.len() };
            if at >= least && chain.len() + 3 + name.len() + reserved > room {
                let fits = chain.len() + MORE.len() <= room;
                return chain + if fits { MORE } else { "" };
            }
            chain += if at == 0 { "" } else { " < " };
            chain += &name;
        }
        chain
    }

    fn qualified(&self, id: FunctionId, with_module: bool) -> String {
        match self.functions.module_name(self.functions[id].module) {
            module if with_module && module != "?" => format!("{module}`{}", self.name(id)),
            _ => self.name(id).into(),
        }
    }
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
