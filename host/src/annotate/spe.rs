//! The A1222's SPE and embedded floating-point instructions, which have AltiVec's primary opcode.

use std::collections::HashMap;
use std::sync::LazyLock;

use Form::*;

pub const PRIMARY_OPCODE: u32 = 4;

/// The operands, by the instruction's fields rD, rA and rB.
#[derive(Clone, Copy)]
enum Form {
    Dab,
    Da,
    Db,
    /// A condition field, rA and rB.
    Compare,
    /// rD, rB, and a number in place of rA.
    ImmediateA,
    /// rD, rA, and a number in place of rB.
    ImmediateB,
    /// rD, a number in place of rA, and rB.
    Subtract,
    /// rD, and a signed number in place of rA.
    Splat,
    /// rD, and a distance from rA, which the field of rB counts in units of so many bytes.
    Memory(u32),
}

/// Each instruction as its extended opcode in hexadecimal, a colon and its mnemonic.
#[rustfmt::skip]
const INSTRUCTIONS: &[(Form, &str)] = &[
    (Dab, "\
        200:evaddw 204:evsubfw 20f:brinc 211:evand 212:evandc 216:evxor 217:evor 218:evnor \
        219:eveqv 21b:evorc 21e:evnand 220:evsrwu 221:evsrws 224:evslw 228:evrlw 22c:evmergehi \
        22d:evmergelo 22e:evmergehilo 22f:evmergelohi 280:evfsadd 281:evfssub 282:evfsmadd \
        283:evfsmsub 288:evfsmul 289:evfsdiv 28a:evfsnmadd 28b:evfsnmsub 2c0:efsadd 2c1:efssub \
        2c8:efsmul 2c9:efsdiv 2e0:efdadd 2e1:efdsub 2e8:efdmul 2e9:efddiv 300:evlddx 302:evldwx \
        304:evldhx 308:evlhhesplatx 30c:evlhhousplatx 30e:evlhhossplatx 310:evlwhex 314:evlwhoux \
        316:evlwhosx 318:evlwwsplatx 31c:evlwhsplatx 320:evstddx 322:evstdwx 324:evstdhx \
        330:evstwhex 334:evstwhox 338:evstwwex 33c:evstwwox 403:evmhessf 407:evmhossf \
        408:evmheumi 409:evmhesmi 40b:evmhesmf 40c:evmhoumi 40d:evmhosmi 40f:evmhosmf \
        423:evmhessfa 427:evmhossfa 428:evmheumia 429:evmhesmia 42b:evmhesmfa 42c:evmhoumia \
        42d:evmhosmia 42f:evmhosmfa 443:evmwlssf 447:evmwhssf 448:evmwlumi 44b:evmwlsmf \
        44c:evmwhumi 44d:evmwhsmi 44f:evmwhsmf 453:evmwssf 458:evmwumi 459:evmwsmi 45b:evmwsmf \
        463:evmwlssfa 467:evmwhssfa 468:evmwlumia 46b:evmwlsmfa 46c:evmwhumia 46d:evmwhsmia \
        46f:evmwhsmfa 473:evmwssfa 478:evmwumia 479:evmwsmia 47b:evmwsmfa 4c6:evdivws \
        4c7:evdivwu 500:evmheusiaaw 501:evmhessiaaw 503:evmhessfaaw 504:evmhousiaaw \
        505:evmhossiaaw 507:evmhossfaaw 508:evmheumiaaw 509:evmhesmiaaw 50b:evmhesmfaaw \
        50c:evmhoumiaaw 50d:evmhosmiaaw 50f:evmhosmfaaw 528:evmhegumiaa 529:evmhegsmiaa \
        52b:evmhegsmfaa 52c:evmhogumiaa 52d:evmhogsmiaa 52f:evmhogsmfaa 540:evmwlusiaaw \
        541:evmwlssiaaw 543:evmwlssfaaw 544:evmwhusiaa 545:evmwhssmaa 547:evmwhssfaa \
        548:evmwlumiaaw 549:evmwlsmiaaw 54b:evmwlsmfaaw 54c:evmwhumiaa 54d:evmwhsmiaa \
        54f:evmwhsmfaa 553:evmwssfaa 558:evmwumiaa 559:evmwsmiaa 55b:evmwsmfaa 564:evmwhgumiaa \
        565:evmwhgsmiaa 567:evmwhgssfaa 56f:evmwhgsmfaa 580:evmheusianw 581:evmhessianw \
        583:evmhessfanw 584:evmhousianw 585:evmhossianw 587:evmhossfanw 588:evmheumianw \
        589:evmhesmianw 58b:evmhesmfanw 58c:evmhoumianw 58d:evmhosmianw 58f:evmhosmfanw \
        5a8:evmhegumian 5a9:evmhegsmian 5ab:evmhegsmfan 5ac:evmhogumian 5ad:evmhogsmian \
        5af:evmhogsmfan 5c0:evmwlusianw 5c1:evmwlssianw 5c3:evmwlssfanw 5c4:evmwhusian \
        5c5:evmwhssian 5c7:evmwhssfan 5c8:evmwlumianw 5c9:evmwlsmianw 5cb:evmwlsmfanw \
        5cc:evmwhumian 5cd:evmwhsmian 5cf:evmwhsmfan 5d3:evmwssfan 5d8:evmwumian 5d9:evmwsmian \
        5db:evmwsmfan 5e4:evmwhgumian 5e5:evmwhgsmian 5e7:evmwhgssfan 5ef:evmwhgsmfan"),
    (ImmediateA, "\
        202:evaddiw"),
    (Subtract, "\
        206:evsubifw"),
    (Da, "\
        208:evabs 209:evneg 20a:evextsb 20b:evextsh 20c:evrndw 20d:evcntlzw 20e:evcntlsw \
        284:evfsabs 285:evfsnabs 286:evfsneg 2c4:efsabs 2c5:efsnabs 2c6:efsneg 2e4:efdabs \
        2e5:efdnabs 2e6:efdneg 4c0:evaddusiaaw 4c1:evaddssiaaw 4c2:evsubfusiaaw 4c3:evsubfssiaaw \
        4c4:evmra 4c8:evaddumiaaw 4c9:evaddsmiaaw 4ca:evsubfumiaaw 4cb:evsubfsmiaaw"),
    (ImmediateB, "\
        222:evsrwiu 223:evsrwis 226:evslwi 22a:evrlwi"),
    (Splat, "\
        229:evsplati 22b:evsplatfi"),
    (Compare, "\
        230:evcmpgtu 231:evcmpgts 232:evcmpltu 233:evcmplts 234:evcmpeq 28c:evfscmpgt \
        28d:evfscmplt 28e:evfscmpeq 29c:evfststgt 29d:evfststlt 29e:evfststeq 2cc:efscmpgt \
        2cd:efscmplt 2ce:efscmpeq 2dc:efststgt 2dd:efststlt 2de:efststeq 2ec:efdcmpgt \
        2ed:efdcmplt 2ee:efdcmpeq 2fc:efdtstgt 2fd:efdtstlt 2fe:efdtsteq"),
    (Db, "\
        290:evfscfui 291:evfscfsi 292:evfscfuf 293:evfscfsf 294:evfsctui 295:evfsctsi \
        296:evfsctuf 297:evfsctsf 298:evfsctuiz 29a:evfsctsiz 2cf:efscfd 2d0:efscfui 2d1:efscfsi \
        2d2:efscfuf 2d3:efscfsf 2d4:efsctui 2d5:efsctsi 2d6:efsctuf 2d7:efsctsf 2d8:efsctuiz \
        2da:efsctsiz 2e2:efdcfuid 2e3:efdcfsid 2ea:efdctuidz 2eb:efdctsidz 2ef:efdcfs \
        2f0:efdcfui 2f1:efdcfsi 2f2:efdcfuf 2f3:efdcfsf 2f4:efdctui 2f5:efdctsi 2f6:efdctuf \
        2f7:efdctsf 2f8:efdctuiz 2fa:efdctsiz"),
    (Memory(8), "\
        301:evldd 303:evldw 305:evldh 321:evstdd 323:evstdw 325:evstdh"),
    (Memory(2), "\
        309:evlhhesplat 30d:evlhhousplat 30f:evlhhossplat"),
    (Memory(4), "\
        311:evlwhe 315:evlwhou 317:evlwhos 319:evlwwsplat 31d:evlwhsplat 331:evstwhe 335:evstwho \
        339:evstwwe 33d:evstwwo"),
];

static BY_OPCODE: LazyLock<HashMap<u32, (&str, Form)>> = LazyLock::new(|| {
    let entry = |form, text: &'static str| {
        let (opcode, mnemonic) = text.split_once(':')?;
        Some((u32::from_str_radix(opcode, 16).ok()?, (mnemonic, form)))
    };
    let entries =
        |&(form, list): &(Form, &'static str)| list.split(' ').map(move |it| entry(form, it));
    INSTRUCTIONS.iter().flat_map(entries).flatten().collect()
});

/// The mnemonic and the operands of a word with the [`PRIMARY_OPCODE`].
pub fn decode(word: u32) -> Option<(&'static str, String)> {
    /// The extended opcode of `evsel`, whose last three bits are a condition field.
    const SELECT: u32 = 0x278;
    let ([d, a, b], opcode) = ([21, 16, 11].map(|shift| word >> shift & 31), word & 0x7ff);
    if opcode & !7 == SELECT {
        return Some(("evsel", format!("r{d}, r{a}, r{b}, cr{}", opcode & 7)));
    }
    let (mnemonic, form) = match *BY_OPCODE.get(&opcode)? {
        ("evor", _) if a == b => ("evmr", Da),
        ("evnor", _) if a == b => ("evnot", Da),
        found => found,
    };
    let operands = match form {
        Dab => format!("r{d}, r{a}, r{b}"),
        Da => format!("r{d}, r{a}"),
        Db => format!("r{d}, r{b}"),
        Compare => format!("cr{}, r{a}, r{b}", d >> 2),
        ImmediateA => format!("r{d}, r{b}, {a}"),
        ImmediateB => format!("r{d}, r{a}, {b}"),
        Subtract => format!("r{d}, {a}, r{b}"),
        Splat => format!("r{d}, {}", (a as i32) << 27 >> 27),
        Memory(unit) => format!("r{d}, {:#x}(r{a})", b * unit),
    };
    Some((mnemonic, operands))
}
