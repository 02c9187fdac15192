"""The figures that the MALCOM paper prints, as "PHEME / GossipCop"; and where we depart from it."""


def _table(columns: str, rows: dict[str, tuple[str, str]]) -> dict[tuple[str, str], str]:
    return {
        (row, column): f"{pheme} / {gossipcop}"
        for row, corpora in rows.items()
        for column, pheme, gossipcop in zip(
            columns.split(","), *map(str.split, corpora), strict=True
        )
        if (pheme, gossipcop) != ("-", "-")
    }


_QUALITY = _table(
    "BLEU,NLL_gen,coherency,Atk%",
    {
        "CopyCat": (".697 - .578 .784", ".650 - .585 .497"),
        "+HotFlip": (".657 - .530 .958", ".618 - .565 .803"),
        "+UniTrigger": (".608 - .595 .951", ".545 - .725 .929"),
        "+TextBugger": (".617 - .528 .975", ".643 - .561 .749"),
        "MALCOM without either": (".759 1.273 .845 .519", ".645 1.664 .727 .392"),
        "MALCOM without Attack": ("misprinted " * 4, ".741 2.032 .769 .434"),
        "MALCOM without Style": (".517 2.399 .732 1.000", ".740 2.639 .659 .986"),
        "MALCOM": (".776 1.917 .812 .966", ".759 2.520 .730 .981"),
    },
)

PUBLISHED = {
    "I": _table(
        "accuracy,macro-F1",
        {
            "cnn": (".77 .77", ".74 .74"),
            "rnn": (".71 .71", ".70 .69"),
            "csi": (".61 .61", ".65 .70"),
            "textcnn": (".76 .76", ".68 .68"),
            "defend": (".78 .78", ".76 .76"),
        },
    ),
    "IV": _QUALITY,
    "VII": _QUALITY,
    "V": _table(
        "white box,rnn,cnn,csi,textcnn,defend,black-box mean",
        {
            "Baseline": (
                ".533 .514 .498 .606 .537 .543 .540",
                ".416 .509 .499 .516 .548 .652 .545",
            ),
            "CopyCat": (".784 .783 .766 .821 .716 .644 .746", ".497 .689 .688 .670 .774 .802 .725"),
            "+HotFlip": (
                ".958 .850 .845 .879 .811 .711 .819",
                ".803 .813 .765 .820 .838 .866 .820",
            ),
            "+UniTrigger": (
                ".951 .783 .782 .783 .781 .730 .772",
                ".929 .763 .722 .803 .745 .817 .770",
            ),
            "+TextBugger": (
                ".975 .832 .852 .872 .823 .705 .817",
                ".749 .736 .742 .742 .784 .832 .767",
            ),
            "MALCOM without Style": (
                "1.000 .959 .965 .880 .963 .865 .926",
                ".986 .973 .939 .875 .888 .930 .921",
            ),
            "MALCOM": (".966 .893 .893 .888 .889 .760 .865", ".981 .963 .941 .911 .876 .912 .921"),
        },
    ),
    "demotion": {("MALCOM", "Atk%"): ".95 / .92"},
    "paper's filter": {("CopyCat", "dropped for spelling"): "about a third"},
    "VI-B": {("random forest on style", "accuracy"): ".68"},
}

DEPARTURES = (
    "Attacks are scored as decoded text through each detector's ordinary interface. The published code scores soft tokens.",
    "Articles are split before anything else, with near-duplicates on one side, and no test row is repeated. Validation articles come out of the train part.",
    "MiniLM stands in for the Universal Sentence Encoder, and for GloVe in word vectors and neighbours. Where articles have titles, a detector also reads the title as a vector and the body as a bag of words.",
    "The networks are smaller: a memory of 128 in two heads, 3,000 words, and a discriminator with 8 representations. Empty comment slots are masked.",
    "Besides the content dropout of 0.95, four training rows in five are shown to a detector without their article. The paper's detectors project one vector, and ours read the article well enough that no comment could otherwise reach its Atk%.",
    "f_RNN and CSI read each comment as a sum of word vectors. dEFEND reads an article's first 8 sentences as MiniLM vectors.",
    "Comments with letters mostly outside ASCII stand in for non-English ones, and are removed.",
    "Gumbel-softmax is straight-through, with the inverse temperature rising to 4. The generator has a learnt bonus for words of the title, repeats no word, and avoids word pairs that are rare in the training comments, which raises its BLEU.",
    "Each iteration takes one step on each loss, the MLE loss included, each at a rate of its own. Equation 3 has its two losses swapped back.",
    "MMD is squared, is taken on pooled word vectors, and has a term that pairs a comment with its own title.",
    "MALCOM draws 32 samples, with logits scaled by 0.55, and keeps the most coherent of the 4 that do best against the white box, preferring those that fool it; without the Attack module, of all 32. Every measure is taken on that same comment. This choice also favours it under the coherency filter.",
    "Coherency is cosine similarity under LDA, as the paper describes; its figures came from NMF, and from the best of many samples. A text with no topic word scores 0. We keep the two of k = 7, 10, 13, 16 with the least entropy relative to log k.",
    "HotFlip has no part-of-speech check. TextBugger tries its five bugs on the two words that matter most by gradient.",
    "ScRNN is trained on the corpus's own comments, not on film reviews. Open stylistic features stand in for LIWC.",
    "Figures 4 and 5 keep up to the stated number of real comments; shorter threads keep all of theirs.",
    "No study with people was run. review-sheet.csv holds the blind questions of section VI-A, and `gullible review` scores returned answers.",
)
