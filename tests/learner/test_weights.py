import numpy as np

from sre.paper.weights import member_weights, update_weights, vote

Y = (np.arange(50) < 5).astype(np.int64)


def test_member_weights_follow_equations_13_to_16():
    positive = np.random.default_rng(0).random((3, 50))
    random_error = 0.1 * 0.9**2 + 0.9 * 0.1**2
    errors = (np.where(Y, 1, 20 / 45) * (Y - positive) ** 2).mean(axis=1)
    sizes = np.array([45.0, 20.0])
    weights, top = member_weights(np.stack((1 - positive, positive), axis=1), Y, sizes)
    np.testing.assert_allclose([*weights, top], np.exp(random_error - np.append(errors, 0)))


def test_update_weights_follow_equations_7_to_12():
    votes = np.random.default_rng(0).integers(2, size=(1, 50))
    margin = (2 * Y - 1) * (2 * votes[0] - 1)
    beta = 0.5 - 0.5 * margin * np.where(Y, 1, 5 / 45)
    expected = np.where(Y, 1, 20 / 45) * np.exp(-1.05 * margin * beta) * np.where(Y, 1, 30 / 85)
    sizes = np.array([[40.0, 10.0]]), np.array([45.0, 20.0])
    found = update_weights(votes, Y, np.array([1.05]), *sizes, mean=4.0)
    np.testing.assert_allclose(found[0], 4 * expected / expected.mean())


def test_the_vote_is_hard_and_the_score_is_a_mean():
    probabilities = np.array([[[0.4], [0.6]], [[0.4], [0.6]], [[1.0], [0.0]]])
    means, winners = np.zeros((1, 2)), np.zeros(1, np.int64)
    vote(probabilities, np.array([[1], [1], [0]]), np.array([1.0, 1.5, 2.0]), means, winners)
    np.testing.assert_allclose(means, [[2 / 3, 1 / 3]])
    assert winners.tolist() == [1]
