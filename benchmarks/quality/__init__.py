"""How well it learns."""

from benchmarks.quality import ablation, agreement, default, public
from benchmarks.service import late, scale

BENCHMARKS = {
    "default-streams": default.streams,
    "default-shapes": default.shapes,
    "default-promises": default.promises,
    "default-files": public.figures,
    "default-ablation": ablation.figures,
    "agreement": agreement.figures,
    "late-quality": late.quality,
    "scale-quality": scale.figures,
}
