//! Seeded random structs, passed by value and by pointer. The C compiler is the judge of each layout.

use std::fmt::Write;
use std::fs;

use fastrand::Rng;
use layergen_harness::timing::own_folder;

use super::import_and_trace;

const STRUCTS: usize = 60;
/// With the bits that a positive value may have.
const INTEGERS: [(&str, u32); 5] =
    [("signed char", 7), ("unsigned short", 16), ("int", 31), ("unsigned", 32), ("long", 63)];

/// Gives a declaration, and adds each member's name and value.
fn member(random: &mut Rng, values: &mut Vec<(String, String)>, may_nest: bool) -> String {
    let (name, (ty, bits)) = (format!("m{}", values.len()), INTEGERS[random.usize(..INTEGERS.len())]);
    let attribute =
        random.choice(["", "", "", "", " __attribute__((packed))", " __attribute__((aligned(16)))"]).unwrap();
    let (declaration, value) = match random.u8(..8) {
        0 if may_nest => {
            return format!(
                "struct {{ {} {} }};",
                member(random, values, false),
                member(random, values, false)
            );
        }
        1 if may_nest => {
            return format!("union {{ {} }}; int : {};", member(random, values, false), random.u8(..9));
        }
        2 | 3 => {
            let width = random.u32(2..=bits);
            (format!("{ty} {name} : {width};"), random.u64(..1 << (width - 1)).to_string())
        }
        4 => (
            format!("{} {name}{attribute};", random.choice(["float", "double"]).unwrap()),
            format!("{}.5", random.u8(..)),
        ),
        _ => (format!("{ty} {name}{attribute};"), random.u64(..1 << bits).to_string()),
    };
    values.push((name, value));
    declaration
}

#[test]
fn random_structs_arrive_whole_and_are_logged_as_they_were_set() {
    let (mut random, folder) = (Rng::with_seed(7), own_folder());
    let (mut header, mut library, mut program, mut expected) =
        (String::new(), String::new(), String::new(), Vec::new());
    for at in 0..STRUCTS {
        let mut values = Vec::new();
        let members =
            String::from_iter((0..random.usize(1..5)).map(|_| member(&mut random, &mut values, true)));
        let packed = if random.u8(..5) == 0 { "__attribute__((packed))" } else { "" };
        let list = |form: fn(&(String, String)) -> String, between| {
            Vec::from_iter(values.iter().map(form)).join(between)
        };
        let (by_value, by_pointer) = (
            format!("struct s{at} value{at}(int a, struct s{at} it, double b)"),
            format!("int pointer{at}(const struct s{at}* it)"),
        );
        let is_whole = list(|(name, value)| format!("it.{name} == {value}"), " && ");
        _ = writeln!(header, "struct {packed} s{at} {{ {members} }}; {by_value}; {by_pointer};");
        _ = writeln!(
            library,
            "{by_value} {{ assert(a == 1 && b == 2 && {is_whole}); return it; }} {by_pointer} {{ return 0; }}"
        );
        let set = list(|(name, value)| format!(".{name} = {value}"), ", ");
        _ = writeln!(
            program,
            "{{ struct s{at} it = value{at}(1, (struct s{at}){{{set}}}, 2); assert({is_whole}); pointer{at}(&it); }}"
        );
        expected
            .push(format!("pointer{at}(it={{{}}})", list(|(name, value)| format!("{name}={value}"), ", ")));
    }
    let source = format!(
        "#include <assert.h>\n#include \"random.h\"\n#ifdef LIBRARY\n{library}#else\nint main(void) {{\n{program}}}\n#endif"
    );
    fs::write(folder.join("random.h"), header).unwrap();
    fs::write(folder.join("random.c"), source).unwrap();
    let (printed, log) = import_and_trace(&folder.join("random.h"), &folder.join("random.c"));
    super::assert_has(&log, &Vec::from_iter(expected.iter().map(String::as_str)));
    for at in 0..STRUCTS {
        assert_ne!(
            log.contains(&format!(" value{at}(")),
            printed.contains(&format!("not traced: value{at} ")),
            "{at}"
        );
    }
    assert!(log.matches(" value").count() > STRUCTS / 2, "{printed}");
}
