//! Records where the public functions of the sampled libraries are. They are all that names a
//! stripped library, and it may be gone when sampling stops.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hieronymus_recording::{Encoder, Event, Frame, ModuleId, Slot, Slots};

use crate::map::ModuleMap;
use crate::system::{Interface, System};

impl<S: System> ModuleMap<S> {
    /// Looks for the interfaces of the modules that are new, or may have become libraries.
    pub fn describe_libraries(&mut self, out: &mut Encoder) {
        let modules = self.modules.take_undescribed();
        let ids = Vec::from_iter(modules.iter().map(|module| module.id));
        for (id, interfaces) in ids.into_iter().zip(self.system.interfaces(&modules)) {
            for interface in interfaces {
                let slots = self.slots_in(id, &interface, out);
                if !slots.is_empty() {
                    self.modules.set_library(id);
                    out.add(&Event::Slots(Box::new(Slots {
                        module: id,
                        library: interface.library,
                        interface: interface.name,
                        slots,
                    })));
                }
            }
        }
    }

    /// Leaves out the slots that are patched to point into another module.
    fn slots_in(
        &mut self,
        module: ModuleId,
        interface: &Interface,
        out: &mut Encoder,
    ) -> Vec<Slot> {
        // With its two ends known, a segment of unknown size needs no further question.
        let addresses = || interface.slots.iter().map(|&(_, address)| address);
        for end in addresses().min().into_iter().chain(addresses().max()) {
            self.resolve(end, out);
        }
        let slot = |&(position, address)| {
            let Frame { module: of, offset } = self.resolve(address, out).frame;
            (of == module).then_some(Slot { position, offset })
        };
        interface.slots.iter().filter_map(slot).collect()
    }
}
