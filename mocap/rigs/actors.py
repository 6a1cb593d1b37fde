"""Finding the separate actors in one hierarchy."""

from dataclasses import replace

from ..motion import Motion
from .structure import Anatomy

MIN_ACTOR_JOINTS = 7  # a chest and two arms
MAX_GROUP_DEPTH = 2  # of the grouping joints that an exporter may put above the actors


def find_actor_roots(motion: Motion) -> list[int]:
    """Return the root joint of each actor, if there are several; otherwise an empty list."""
    joint_counts = [1] * len(motion.joints)
    for index, joint in reversed(list(enumerate(motion.joints))):
        if joint.parent >= 0:
            joint_counts[joint.parent] += joint_counts[index]
    candidates = [index for index, joint in enumerate(motion.joints) if joint.parent < 0]
    for depth in range(MAX_GROUP_DEPTH + 1):
        min_joint_count = MIN_ACTOR_JOINTS if depth == 0 else 2 * MIN_ACTOR_JOINTS
        candidates = [index for index in candidates if joint_counts[index] >= min_joint_count]
        if len(candidates) > 1:
            roots = [root for root in candidates if _is_actor(extract_actor(motion, root), is_nested=depth > 0)]
            if len(roots) > 1:
                return roots
        candidates = [child for index in candidates for child in motion.children[index]]
    return []


def _is_actor(motion: Motion, is_nested: bool) -> bool:
    """A nested branch needs left and right arms and legs, or a spine, a face or the toes would count as an actor."""
    pairs = Anatomy(motion).limbs()
    return all(pair and pair.is_sided for pair in pairs) if is_nested else any(pairs)


def get_actor_joints(motion: Motion, root: int) -> list[int]:
    """Return the indices of `root`, its ancestors and its descendants, in ascending order."""
    descendants = [index for index in range(root, len(motion.joints)) if root in motion.lineage(index)]
    return motion.lineage(root)[:-1] + descendants


def extract_actor(motion: Motion, root: int) -> Motion:
    """Return `motion` with only the joints that `get_actor_joints` lists."""
    indices = get_actor_joints(motion, root)
    new_index = {old: new for new, old in enumerate(indices)} | {-1: -1}
    joints = [replace(motion.joints[index], parent=new_index[motion.joints[index].parent]) for index in indices]
    return replace(motion, joints=joints)
