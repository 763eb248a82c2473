//! The demo: a camera circles a lit hall, drawn by ray casting at 60 frames a second.
//!
//! It is there to be profiled, and its arguments give it the faults that the manual hunts:
//!
//! | Argument | Effect |
//! |---|---|
//! | `FRAMES=n` | end after that many frames, rather than at Ctrl-C |
//! | `SLOWLOAD` | read the data file a few bytes at a time |
//! | `HITCH` | stall for about a tenth of a second every three seconds |
//! | `HANG` | after one second, deadlock with a second process |
//! | `LEAK` | throw sparks, and forget to free one in four |
//! | `FAST` | use the faster way to draw the floor |
//! | `SHOT=file` | save the last frame as a PGM picture |
//!
//! Functions that a profile should show are `#[inline(never)]`, as if each had a C file of its own.

#![no_std]
#![no_main]

mod audio;
mod clock;
mod hang;
mod level;
mod lights;
mod options;
mod os;
mod raster;
mod render;
mod sparks;
#[path = "../../raster/src/types.rs"]
mod types;
mod world;

use amiga_sys::{ExecBase, MODE_NEWFILE, RETURN_ERROR, RETURN_FAIL, RETURN_OK};
use clock::Clock;
use core::fmt::Write;
use level::Level;
use lights::LightMap;
use options::Options;
use os::{File, Memory, Os, Result, Zeroable};
use raster::Raster;
use sparks::Sparks;
use types::{HEIGHT, Surface, WIDTH};
use world::World;

const FRAME_RATE: u32 = 60;

#[used]
static VERSION: [u8; 28] = *b"$VER: game 1.0 (25.12.2026)\0";
#[used]
static STACK: [u8; 13] = *b"$STACK:32768\0";

/// Everything that the game keeps.
struct Game {
    level: Level,
    lights: LightMap,
    world: World,
    surface: Surface,
    /// Stands for the graphics card's memory.
    screen: [[u8; WIDTH]; HEIGHT],
    sound: audio::Buffer,
}

// SAFETY: it is made of integers alone.
unsafe impl Zeroable for Game {}

#[unsafe(no_mangle)]
extern "C" fn _start(_arguments: *const u8, _length: i32, base: &ExecBase) -> u32 {
    let Some(os) = Os::open(base) else {
        return RETURN_FAIL;
    };
    let Err(message) = main(&os) else {
        return RETURN_OK;
    };
    let _ = writeln!(File::output(&os), "game: {message}");
    RETURN_ERROR
}

#[unsafe(no_mangle)]
#[inline(never)]
fn main(os: &Os) -> Result<()> {
    let options = Options::read(os)?;
    let raster = Raster::open(os)?;
    let mut game = Memory::<Game>::new(os)?;
    load(os, &mut game, &options)?;

    let mut sparks = Sparks::default();
    let mut clock = Clock::start(os)?;
    while options.frames != Some(game.world.frame) && !os.interrupted() {
        play_frame(os, &raster, &mut game, &options)?;
        if options.leak {
            sparks::update_sparks(os, &mut sparks, game.world.frame)?;
        }
        clock::wait_for_frame(&mut clock);
    }

    if let Some(name) = options.shot() {
        let mut picture = File::open(os, name, MODE_NEWFILE).ok_or("cannot create the picture")?;
        (write!(picture, "P5 {WIDTH} {HEIGHT} 255 "))
            .and_then(|()| picture.write(game.screen.as_flattened()))
            .map_err(|_| "cannot write the picture")?;
    }
    let (frames, late) = (game.world.frame, clock.late_frames);
    writeln!(File::output(os), "game: {frames} frames, {late} late").map_err(|_| "cannot print")
}

#[inline(never)]
fn load(os: &Os, game: &mut Game, options: &Options) -> Result<()> {
    level::load_level(os, &mut game.level, options.slow_load)?;
    lights::bake_lights(&game.level, &mut game.lights);
    world::build_sine_table(&mut game.world);
    Ok(())
}

#[inline(never)]
fn play_frame(os: &Os, raster: &Raster, game: &mut Game, options: &Options) -> Result<()> {
    world::update_world(&mut game.world);
    if options.hitch && game.world.frame.is_multiple_of(3 * FRAME_RATE) {
        world::hide_treasure(&mut game.world, &game.level);
    }
    if options.hang && game.world.frame == FRAME_RATE {
        hang::save_game(os)?;
    }
    render::render_frame(game, raster, options.fast);
    audio::mix_audio(&game.level.music, game.world.frame, &mut game.sound);
    os.copy(
        game.surface.pixels.as_flattened(),
        game.screen.as_flattened_mut(),
    );
    Ok(())
}

#[panic_handler]
fn crash(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: the trap suspends the task, which never goes on.
    unsafe { core::arch::asm!("trap", options(noreturn)) }
}
