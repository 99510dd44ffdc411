//! Traces a small parser on a few inputs, and shows which of them reach new edges.

use cstrace::{CoverageMap, Kind, Tracer};

#[no_mangle]
#[inline(never)]
fn parse_number(text: &[u8]) -> Option<i64> {
    let mut value: i64 = 0;
    let mut sign = 1;
    for (index, byte) in text.iter().enumerate() {
        match byte {
            b'-' if index == 0 => sign = -1,
            b'0'..=b'9' => value = value.checked_mul(10)?.checked_add((byte - b'0').into())?,
            _ => return None,
        }
    }
    Some(sign * value)
}

fn main() -> cstrace::Result<()> {
    let tracer = Tracer::new()?;
    let mut map = CoverageMap::default();

    tracer.filter_function("parse_number")?;
    for input in ["12", "34", "-5", "x"] {
        let (value, trace) = tracer.call(|| parse_number(input.as_bytes()))?;
        let known = map.edges();
        let mut conditionals = 0;

        map.add(&trace)?;
        for record in &trace {
            conditionals += usize::from(record?.kind == Kind::CONDITIONAL);
        }
        let new = map.edges() - known;
        println!("{input} gives {value:?}: {conditionals} conditional branches, {new} new edges");
    }
    Ok(())
}
