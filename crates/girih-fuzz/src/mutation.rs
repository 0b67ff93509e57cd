//! Changes that libFuzzer seldom makes by itself: extreme numbers, and those that leave all offsets in a file valid.

/// Around the limits of integer types, and of the sizes that are allocated.
const POWERS: [u32; 14] = [0, 7, 8, 15, 16, 20, 24, 30, 31, 32, 40, 53, 62, 63];

/// Changes the first `size` bytes of `room`, and returns their new number. `None` leaves that to libFuzzer.
pub fn mutate(room: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let start = random.choice(0..size)?;
    let power = 1u64 << POWERS[random.usize(..POWERS.len())];
    let number = [power, power - 1, power.wrapping_neg(), random.u64(..20)][random.usize(..4)];
    let (input, is_text) = (&mut room[..size], |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    match (input[start..].iter().take(16).all(is_text), random.u8(..8)) {
        (true, 0) => {
            let first = start + input[start..].iter().position(u8::is_ascii_digit)?;
            let end = first + input[first..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let changed = [&input[..first], number.to_string().as_bytes(), &input[end..]].concat();
            room.get_mut(..changed.len())?.copy_from_slice(&changed);
            return Some(changed.len());
        }
        (false, 0..=3) => {
            let mut bytes = number.to_le_bytes()[..1 << random.u8(..4)].to_vec();
            match random.u8(..4) {
                0 => bytes.reverse(),
                1 => bytes = varint(number),
                _ => {}
            }
            input[start..].iter_mut().zip(bytes).for_each(|(byte, new)| *byte = new);
        }
        (false, 4) => input[start] = input[start].wrapping_add_signed(random.i8(-4..=4)),
        _ => return None,
    }
    Some(size)
}

/// As Parquet has them.
fn varint(number: u64) -> Vec<u8> {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}
