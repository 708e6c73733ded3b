"""Write `demo-social`: 600 users in 12 taste groups, who mostly trust their own group."""

from pathlib import Path

import numpy as np

N_USERS, N_ITEMS, N_LURKERS = 600, 480, 20
GENRES = [
    "Jazz", "Folk", "Opera", "Techno", "Blues", "Reggae",
    "Metal", "Soul", "Punk", "Salsa", "Ambient", "Gospel",
]  # fmt: skip
FIRST_DAY, DAY = 1_700_006_400, 86_400


def write(folder: Path) -> None:
    random = np.random.RandomState(0)  # The one NumPy generator whose stream is frozen.
    user_groups = np.arange(N_USERS + N_LURKERS) % len(GENRES)
    item_groups = np.arange(N_ITEMS) % len(GENRES)
    appeal = 1 / (8 + random.permutation(N_ITEMS)) ** 0.7

    ratings = ["user_id:token\titem_id:token\trating:float\ttimestamp:float"]
    for user in range(N_USERS):
        fits = item_groups == user_groups[user]
        chances = appeal * np.where(fits, 16, 1)
        # Many users rate so little that their friends say more about them than their items do.
        count = min(2 + random.geometric(0.12), 40)
        for item in random.choice(N_ITEMS, count, replace=False, p=chances / chances.sum()):
            stars = random.randint(4, 6) if fits[item] else random.randint(1, 5)
            ratings.append(f"u{user}\ti{item}\t{stars}\t{FIRST_DAY + DAY * random.randint(365)}")

    links = ["source_id:token\ttarget_id:token"]
    for user, group in enumerate(user_groups):
        chances = np.where(user_groups == group, 60.0, 1.0)
        chances[user] = 0
        count = random.randint(2, 11)
        friends = random.choice(len(chances), count, replace=False, p=chances / chances.sum())
        links += [f"u{user}\tu{friend}" for friend in friends]

    items = ["item_id:token\ttitle:token\tcategories:token_seq"]
    for item, group in enumerate(item_groups):
        items.append(f"i{item}\t{GENRES[group]} No. {item // len(GENRES) + 1}\t{GENRES[group]}")

    folder.mkdir(exist_ok=True)
    for suffix, lines in (("inter", ratings), ("net", links), ("item", items)):
        (folder / f"demo-social.{suffix}").write_bytes("\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    write(Path(__file__).parent / "demo-social")
