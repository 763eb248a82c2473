//! The running time that each owner spends on allocating and freeing.

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::NoModule;

use super::Owner;
use crate::model::profile::memory::amounts::Figure;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::functions::Functions;
use crate::model::resolved::paths::Inlining;
use crate::model::resolved::runtime::is_in;
use crate::model::state::{State, States};
use crate::text::number::scale;

/// The functions that free exec's blocks, and those that free the C library's.
const FREEING: [&str; 2] = [
    "FreeVec FreeMem FreePooled FreeVecPooled FreeSysObject ItemPoolFree",
    "free _free_r _ZdlPv _ZdaPv _ZdlPvj _ZdaPvj",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Unseen,
    Other,
    Allocates,
    /// With its index in [`FREEING`].
    Frees(usize),
}

impl Resolved<'_> {
    /// The weight for each of the `owners`, without that of our own stubs. A sample does not tell whose block
    /// is being freed, so that time is shared out by the number of frees.
    pub(crate) fn memory_time(&self, owners: &[Owner]) -> Vec<u64> {
        let (functions, stub) = (&self.functions, Functions::no_module(NoModule::Counting));
        // The stubs work under `Disable()`, also those that `malloc` passes on its way to exec.
        let disabled = Functions::no_module(NoModule::Disable);
        let mut roles = vec![Role::Unseen; functions.count()];
        for (sum, _) in self.memory_sites() {
            let entry = self.profile.stacks.get(sum.site.stack).frame;
            roles[functions.of(entry).0 as usize] = Role::Allocates;
        }
        let mut role = |id: FunctionId| {
            let role = &mut roles[functions.outside(id).0 as usize];
            if *role == Role::Unseen {
                let name = functions[id].symbol.split('@').next().unwrap_or_default();
                let family = FREEING.iter().position(|names| is_in(names, name));
                *role = (family.filter(|_| !functions.is_own(id))).map_or(Role::Other, Role::Frees);
            }
            *role
        };
        let call = |at: u32| owners[at as usize].sum.key.part(0);
        let order = sort::order(owners.len(), &|a, b| call(a as u32).cmp(call(b as u32)));
        let (mut weights, mut freeing) = (vec![0; owners.len()], [0; 2]);
        // Where the path first enters such a function, and the owner for which that allocates.
        let mut entry: Option<(usize, Role, Option<usize>)> = None;
        self.walk(Inlining::Hidden, &mut |samples, path, unchanged| {
            if entry.is_none_or(|(at, ..)| at >= unchanged) {
                let at = (unchanged..path.len()).find(|&at| role(path[at]) != Role::Other);
                entry = at.map(|at| {
                    let callers = &path[..at];
                    let callers = callers.strip_suffix(&[stub]).unwrap_or(callers);
                    let [key, _] = self.owner_key(path[at], callers);
                    let found = order.binary_search_by(|&at| call(at).cmp(&key));
                    (at, role(path[at]), found.ok().map(|at| order[at] as usize))
                });
            }
            let weight = self.weight_in(States::Only(State::Running), &samples);
            match entry.filter(|_| path.last().is_some_and(|it| ![stub, disabled].contains(it))) {
                Some((_, Role::Frees(family), _)) => freeing[family] += weight,
                Some((.., Some(owner))) => weights[owner] += weight,
                _ => {}
            }
        });
        let frees = |it: &Owner| {
            (
                usize::from(it.sum.is_of_c_library),
                it.sum.amounts[Figure::Frees],
            )
        };
        let mut all = [0_u64; 2];
        (owners.iter().map(frees))
            .for_each(|(family, own)| all[family] = all[family].saturating_add(own));
        for (weight, (family, own)) in weights.iter_mut().zip(owners.iter().map(frees)) {
            *weight += scale(freeing[family], own, all[family]);
        }
        weights
    }
}
