use pulp::Arch;

use crate::Real;

/// Replaces each x by (`scale` · x + `offset`)^`degree`.
pub fn power<F: Real>(values: &mut [F], scale: F, offset: F, degree: u32) {
    const CHUNK: usize = 64;
    let Some(top_bit) = degree.checked_ilog2() else {
        return values.fill(F::one());
    };
    super::vectorised(
        Arch::new(),
        #[inline(always)]
        move || {
            let mut bases = [F::zero(); CHUNK];
            for chunk in values.chunks_mut(CHUNK) {
                for (value, base) in chunk.iter_mut().zip(&mut bases) {
                    *base = scale * *value + offset;
                    *value = *base;
                }
                for bit in (0..top_bit).rev() {
                    let is_set = degree >> bit & 1 == 1;
                    for (value, &base) in chunk.iter_mut().zip(&bases) {
                        *value *= if is_set { *value * base } else { *value };
                    }
                }
            }
        },
    );
}
