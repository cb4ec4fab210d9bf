"""How often a change with no true effect gets through. Seeded, so the figures repeat."""

from tests.support.no_effect import rates_for


def main() -> None:
    for trials in (1, 3):
        for cases in (5, 20, 100):
            rates = rates_for(cases, trials=trials, comparisons=20_000)
            print(
                f"{cases} cases, {trials} trials: {rates.promoted:.2%} promoted, {rates.beyond_noise:.2%} beyond noise"
            )


if __name__ == "__main__":
    main()
