//! Signed integers of up to 256 bits, in seven bits for each byte (signed LEB128).

use vortex_array_core::{Error, Result, Word, bail, i256};

const MORE: u8 = 0x80;

pub(crate) fn write(out: &mut Vec<u8>, value: impl Into<i256>) {
    let mut value = value.into();
    while value.bit_length() > 6 {
        out.push(value.as_u8() | MORE);
        value >>= 7;
    }
    out.push(value.as_u8() & !MORE);
}

/// Takes one integer from the front of `bytes`.
pub(crate) fn read(bytes: &mut &[u8]) -> Result<i256> {
    const MAX_BYTES: usize = 256_usize.div_ceil(7);
    let Some(last) = bytes.iter().take(MAX_BYTES).position(|byte| byte & MORE == 0) else {
        bail!("an integer of the model is cut short or too long");
    };
    let top = i256::from(sign_extend(bytes[last]));
    let value = bytes[..last].iter().rfold(top, |high, low| high << 7 | i256::from(low & !MORE));
    *bytes = &bytes[last + 1..];
    Ok(value)
}

/// Like [`read`], for an integer that must fit a smaller type.
pub(crate) fn read_as<T: TryFrom<i256> + TryFrom<i16>>(bytes: &mut &[u8]) -> Result<T> {
    // Nearly all have one or two bytes, and a take reads hundreds for each row that it wants.
    let short = match **bytes {
        [only @ ..MORE, ..] => Some((i16::from(sign_extend(only)), 1)),
        [low, high @ ..MORE, ..] => {
            Some((i16::from(sign_extend(high)) << 7 | i16::from(low & !MORE), 2))
        }
        _ => None,
    };
    if let Some((Ok(value), len)) = short.map(|(value, len)| (T::try_from(value), len)) {
        *bytes = &bytes[len..];
        return Ok(value);
    }
    let value = read(bytes)?;
    value.try_into().map_err(|_| Error::invalid(format_args!("{value} is out of range")))
}

fn sign_extend(last_byte: u8) -> i8 {
    (last_byte << 1) as i8 >> 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_come_back_from_the_fewest_bytes() {
        let small = [(0, 1), (63, 1), (-64, 1), (64, 2), (-65, 2)].map(|(n, len)| (n.into(), len));
        for (value, len) in small.into_iter().chain([(i256::MIN, 37), (i256::MAX, 37)]) {
            let mut bytes = Vec::new();
            write(&mut bytes, value);
            assert_eq!((read(&mut &bytes[..]).unwrap(), bytes.len()), (value, len));
            assert!(read(&mut &bytes[..len - 1]).is_err());
            assert_eq!(read_as::<i16>(&mut &bytes[..]).ok(), value.try_into().ok());
        }
    }
}
